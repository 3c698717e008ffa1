package btree

import (
	"context"
	"math"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

func build(ctx context.Context, job *segment.Build) (written segment.Written, err error) {
	chosen := parameters{defaultPageRows}
	if err := job.ReadParameters(&chosen); err != nil {
		return written, err
	}
	if chosen.PageRows < 1 || chosen.PageRows > math.MaxUint32 {
		return written, errs.New(errs.Invalid, "zone_size must be from 1 to %d, not %d", math.MaxUint32, chosen.PageRows)
	}
	if err := checkField(job.Rows.Field); err != nil {
		return written, err
	}
	if job.ByAddressFrom(release.V14) {
		written.Version = addressVersion
	}
	order, _ := orderOf(job.Rows.Field)
	job.Stages.Begin("sort_values", work.Rows, 0)
	sorted, err := sortRows(ctx, job, order)
	if err != nil {
		return written, err
	}
	defer sorted.Close()
	job.Stages.Begin("write_btree_index", work.Files, 2)
	return written, writeSorted(ctx, job, sorted, chosen.PageRows)
}

func writeSorted(ctx context.Context, job *segment.Build, sorted *rowscan.Sorted, pageRows int) error {
	column := indexfile.ColumnLike("", job.Rows.Field)
	leaves, err := indexfile.Leaves(pageColumns(column)...)
	if err != nil {
		return err
	}
	bounds := &lookup{pageRows: pageRows}
	if bounds.leaves, err = indexfile.Leaves(lookupColumns(column)...); err != nil {
		return err
	}
	out, err := job.To.Create(ctx, pagesName, job.To.Version, leaves, 0)
	if err != nil {
		return err
	}
	err = sorted.Each(ctx, leaves[0], func(rows int) rowscan.PieceWriter {
		values, ids, noted := out.NewPageWriter(leaves[0]), out.NewPageWriter(leaves[1]), bounds.extend(rows)
		return func(w *parallel.Worker, addresses []uint64) error {
			if err := writeValues(w, values, noted, &w.Batch); err != nil {
				return err
			}
			return writeAddresses(w, ids, leaves[1], addresses)
		}
	})
	if err != nil {
		return err
	}
	metadata := map[string][]byte{pageRowsKey: []byte(strconv.Itoa(pageRows)), partitionedKey: []byte("false")}
	return finish(ctx, job.Budget, out, bounds.rows, func(ctx context.Context, _ *parallel.Worker) error {
		return bounds.write(ctx, job.To, job.To.Version, metadata)
	})
}

func writeValues(w *parallel.Worker, to *file.PageWriter, noted *sortedRange, values *batch.Batch) error {
	noted.note(values)
	w.Encoder.NoNumberDictionaries = true
	return to.Write(&w.Encoder, values)
}

func writeAddresses(w *parallel.Worker, to *file.PageWriter, leaf *batch.Leaf, addresses []uint64) error {
	return w.WriteFixed(to, leaf, buf.Bytes(addresses))
}

// finish ends the file of pages while the lookup file is written, so that their syncs overlap.
func finish(ctx context.Context, b *budget.Budget, pages *file.Writer, rows int, writeLookup func(context.Context, *parallel.Worker) error) error {
	return parallel.Run(ctx, b, 2, func(ctx context.Context, w *parallel.Worker, i int) error {
		if i == 0 {
			return pages.Finish(uint64(rows), nil)
		}
		return writeLookup(ctx, w)
	})
}
