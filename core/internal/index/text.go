package index

import (
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/index/inverted"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// pathThroughLists names a field without the items of the lists around it.
func pathThroughLists(field *schema.Field) string {
	bare := *field
	for at := &bare; at.Parent != nil; at = at.Parent {
		parent := *at.Parent
		for parent.Parent != nil && parent.Parent.IsList() {
			parent = *parent.Parent
		}
		at.Parent = &parent
	}
	return pathOf(&bare, ".")
}

// isStaged reports a full-text segment from stock Lance that only stock's own commit would finish.
func (p *part) isStaged() bool {
	return p.kind == &inverted.Type && len(p.Files) > 0 && !slices.ContainsFunc(p.Files, func(file *pb.IndexMetadata_File) bool {
		return !strings.HasPrefix(file.Path, "staging/")
	})
}
