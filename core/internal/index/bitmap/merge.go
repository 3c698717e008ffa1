package bitmap

import (
	"context"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// canCopy turns down the LABEL_LIST of a release that does not record null lists.
func canCopy(ctx context.Context, job *segment.Build, s *segment.Segment, addressVersion int32) (bool, error) {
	if s.Version < 0 || s.Version > addressVersion || !job.NamesRowsLike(s, addressVersion) {
		return false, nil
	}
	from, err := Lookup.Open(ctx, s.Folder)
	if err != nil {
		return false, err
	}
	defer from.Close()
	_, hasNullLists := from.Schema.Metadata[nullListsKey]
	sameType := from.Schema.Roots[0].LogicalType == indexfile.ColumnLike("", job.Rows.Leaf.Field).Type
	return sameType && hasNullLists == job.Rows.Field.IsList(), nil
}

// addInput adds the rows of each of a segment's keys, and calls added after every few.
func (g *gatherer) addInput(ctx context.Context, w *parallel.Worker, input segment.CopiedInput, added func() error) error {
	from, err := Lookup.Open(ctx, input.Folder)
	if err != nil {
		return err
	}
	defer from.Close()
	var reader rowset.Reader
	// A value's key is asked for each time, since sealing a run forgets it.
	addSet := func(set []byte, keyOf func() uint32) error {
		return reader.Each(rowset.Treemap, set, func(rows []uint64) error {
			input.Map(rows)
			key := keyOf()
			for _, row := range rows {
				if row != rowmap.Gone {
					g.keys, g.rows = append(g.keys, key), append(g.rows, row)
				}
			}
			return added()
		})
	}
	if set, recorded, err := readNullLists(from); err != nil {
		return err
	} else if recorded {
		if err := addSet(set, func() uint32 { return nullListKey }); err != nil {
			return fmt.Errorf("%s: %w", from.Name, err)
		}
	}
	return rowrefs.EachKey(ctx, w, from, func(value []byte, isNull bool, set []byte) error {
		return addSet(set, func() uint32 {
			if isNull || g.leaf.Width == 0 && !g.leaf.Variable {
				return nullKey
			}
			return g.keyOf(value)
		})
	})
}
