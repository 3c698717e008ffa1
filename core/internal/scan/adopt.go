package scan

import (
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// Adopt is Open for a caller that has opened every file of the source, and closes them too.
// Each file must list as many columns as fields.
func (s *Selection) Adopt(source *Source, open []*file.File) *Fragment {
	return &Fragment{Source: source, selection: s, Open: open}
}

// Holders lists the open files that have a column for a leaf. A sound fragment has at most one.
func (f *Fragment) Holders(leaf *batch.Leaf) (holders []*file.File) {
	for i, open := range f.Open {
		if open != nil && f.Files[i].columnOf(leaf.Field) >= 0 {
			holders = append(holders, open)
		}
	}
	return holders
}
