package rowid

import (
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Layout is how a table's config asks for the lineage of new fragments to be stored.
// The zero value keeps all of it in the manifest.
type Layout struct {
	spills      bool
	inlineBytes uint64
	// ranges writes ids with few gaps as many plain ranges, which older readers are slow on.
	ranges bool
}

// LayoutOf reads the table's config as stock Lance does.
func LayoutOf(s *table.Snapshot) (layout Layout, err error) {
	config := s.Manifest.Config
	layout.ranges = slices.Contains([]string{"1", "true", "on", "yes", "y"}, strings.ToLower(config["lance.row_ids.range_segments"]))
	if layout.spills = s.HasStableRowIDs() && strings.EqualFold(config["lance.row_lineage.spill"], "true"); layout.spills {
		layout.inlineBytes, err = s.ConfigBytes("lance.row_lineage.inline_max_bytes", 200<<10)
	}
	return layout, err
}
