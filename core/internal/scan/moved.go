package scan

import "github.com/lancecompact/lancecompact/core/internal/file"

// This name has changed, and stays only until its users follow.

func (s *Selection) Adopt(source *Source, open []*file.File) *Fragment {
	return s.FromFiles(source, open)
}
