// Package fm builds and remaps FM indexes, which find substrings.
//
// A segment has partitions of one file each. One holds the Burrows-Wheeler transform of its documents as a wavelet tree,
// and some entries of their suffix array. Its metadata says where each document starts, and which row it is.
package fm

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Type is FM.
var Type = segment.Type{
	URL:      "/lance.index.pb.FMIndexDetails",
	Name:     "Fm",
	Category: segment.Text,
	Variants: []segment.Variant{{Name: "FM"}},
	RequiredRows: func(*segment.Segment) segment.RowRule {
		return segment.RowRule{Matches: func(*batch.Leaf, []byte) bool { return true }}
	},
	ListRows:   listRows,
	Verify:     verify,
	CheckRemap: checkRemap,
	Remap:      remap,
	// Readers pay no heed to the fragment reuse index, and find nothing.
	CanDefer:     func(context.Context, *segment.Segment, segment.Readers) (bool, error) { return false, nil },
	CheckReaders: segment.ReadableFrom(release.V9, "an FM index"),
	CheckField:   checkField,
	Build:        build,
	Statistics:   statistics,
}

const indexVersion = 10

func checkField(field *schema.Field) error {
	if !slices.Contains([]string{"string", "large_string", "binary", "large_binary"}, field.LogicalType) {
		return errs.New(errs.Invalid, "an FM index needs a string or binary column, but %q has the type %s", field.Path(), field.LogicalType)
	}
	return segment.CheckOnePerRow(field)
}

func checkRemap(ctx context.Context, s *segment.Segment) error {
	if s.Version != indexVersion {
		return errs.New(errs.Unsupported, "version %d of the FM index is unknown", s.Version)
	}
	names, err := partitionNames(ctx, s)
	if err == nil {
		// One writer made them all, and a remap checks each.
		err = layoutOf(names[0]).Check(ctx, s.Folder)
	}
	return err
}

// eachPartition opens a segment's partitions on all threads.
func eachPartition(ctx context.Context, b *budget.Budget, s *segment.Segment, use func(context.Context, *parallel.Worker, *partition) error) error {
	names, err := partitionNames(ctx, s)
	if err != nil {
		return err
	}
	return parallel.Run(ctx, b, len(names), func(ctx context.Context, w *parallel.Worker, i int) error {
		p, err := openPartition(ctx, s.Folder, names[i])
		if err != nil {
			return err
		}
		defer p.Close()
		return use(ctx, w, p)
	})
}

func listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	return eachPartition(ctx, b, s, func(_ context.Context, _ *parallel.Worker, p *partition) error {
		visit(p.rows)
		return nil
	})
}

func verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	within, _ := fit(b, b.HeldBytes())
	return eachPartition(ctx, within, s, func(ctx context.Context, w *parallel.Worker, p *partition) error {
		_, err := p.readText(ctx, w, new(workspace))
		return err
	})
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	var partitions, length, documents int
	err := eachPartition(ctx, &budget.Budget{Workers: 1}, s, func(_ context.Context, _ *parallel.Worker, p *partition) error {
		partitions, length, documents = partitions+1, length+p.length, documents+len(p.rows)
		return nil
	})
	return map[string]any{"type": "Fm", "num_partitions": partitions, "total_bwt_len": length, "total_docs": documents}, err
}
