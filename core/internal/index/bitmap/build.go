package bitmap

import (
	"context"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// maxGatherBytes keeps the sort of one run short enough for a build to be cancelled soon.
const maxGatherBytes = 64 << 20

// Build indexes a field's values or, if it is a list, its items and null lists.
// Workers seal what they read, of the merge inputs and of the table, into sorted runs of compact sets, which one merge
// then unites. addressVersion is the type's.
func Build(ctx context.Context, job *segment.Build, addressVersion int32) error {
	// Items of the null type have no order, and no values to need one.
	order, _ := extsort.OrderOf(job.Rows.Leaf.Field)
	runs := extsort.NewSpilledRuns(job.Budget.Blocks, job.MemoryBytes/4)
	defer runs.Close()
	job.Stages.Begin("sort_values", work.Rows, 0)
	if err := gather(ctx, job, order, runs, addressVersion); err != nil {
		return err
	}
	merged, err := newMerger(order, runs.Readers(job.MemoryBytes/4))
	if err != nil {
		return err
	}
	job.Stages.Begin(map[bool]string{false: "write_bitmap_index", true: "write_label_list_index"}[job.Rows.Field.IsList()], work.Files, 1)
	return write(ctx, job, merged)
}

func gather(ctx context.Context, job *segment.Build, order extsort.Order, runs *extsort.SpilledRuns, addressVersion int32) error {
	inputs, rest, err := job.ChooseInputs(ctx, func(s *segment.Segment) (bool, error) { return canCopy(ctx, job, s, addressVersion) })
	if err != nil {
		return err
	}
	gatherers := make([]*gatherer, job.Budget.Workers)
	for i := range gatherers {
		gatherers[i] = newGatherer(job.Rows.Leaf, order)
	}
	share, rows := min(job.MemoryBytes/2/int64(len(gatherers)), maxGatherBytes), *job.Rows
	rows.Fragments = rest
	ranges := rows.Shares(job.Budget.Workers)
	err = parallel.Run(ctx, job.Budget, len(inputs)+len(ranges), func(ctx context.Context, w *parallel.Worker, i int) error {
		g := gatherers[w.Index]
		sealIfFull := func() error {
			if !g.full(share) {
				return ctx.Err()
			}
			return runs.Add(g.seal())
		}
		if i < len(inputs) {
			return g.addInput(ctx, w, inputs[i], sealIfFull)
		}
		return rows.ScanRange(ctx, w, ranges[i-len(inputs)], func(chunk *rowscan.Chunk) error {
			g.add(chunk)
			return sealIfFull()
		})
	})
	if err != nil {
		return err
	}
	return parallel.Run(ctx, job.Budget, len(gatherers), func(_ context.Context, _ *parallel.Worker, i int) error {
		return runs.Add(gatherers[i].seal())
	})
}

// lookupWriter has workers take turns to merge a page of keys, whose sets each then makes and encodes on its own.
type lookupWriter struct {
	to *file.Writer

	mu     sync.Mutex
	merged *merger
	// keys is the next page of the first column, and may have up to keysPerPage rows.
	keys        batch.Batch
	keysPerPage int
	count       int
	nullLists   []byte
}

func write(ctx context.Context, job *segment.Build, merged *merger) error {
	field := job.Rows.Leaf.Field
	leaves, err := indexfile.Leaves(indexfile.ColumnLike(Lookup.Columns[0].Name, field), Lookup.Columns[1])
	if err != nil {
		return err
	}
	l := &lookupWriter{merged: merged, keysPerPage: keysPerPage(field)}
	if l.to, err = job.To.Create(ctx, Lookup.Name, job.To.Version, leaves, 0); err != nil {
		return err
	}
	if job.Rows.Field.IsList() {
		l.nullLists = new(rowset.Writer).Finish(nil, rowset.Treemap)
	}
	l.keys.Reset(leaves[0])
	if err := parallel.Run(ctx, job.Budget, job.Budget.Workers, l.writePages); err != nil {
		return err
	}
	return finish(l.to, l.count, l.nullLists)
}

// keysPerPage is as many as an Arrow dictionary can number, with one to spare for null.
func keysPerPage(field *schema.Field) int {
	dataType, _ := field.Type()
	if dictionary, ok := dataType.(*arrow.DictionaryType); ok {
		return 1<<(min(dictionary.IndexType.(arrow.FixedWidthDataType).BitWidth(), 32)-1) - 1
	}
	return math.MaxInt
}

// mergedPage is the parts of some keys, and where each key's parts end.
type mergedPage struct {
	parts []byte
	ends  []int
}

func (l *lookupWriter) writePages(ctx context.Context, w *parallel.Worker, _ int) error {
	var page mergedPage
	var sets uniter
	w.Encoder.Zstd = new(rowset.Compressor).Compress
	for ctx.Err() == nil {
		out, err := l.take(w, &page)
		if out == nil {
			return err
		}
		w.Batch.Reset(l.to.Leaves[1])
		start := 0
		for _, end := range page.ends {
			set, err := sets.unite(page.parts[start:end])
			if err != nil {
				return err
			}
			w.Batch.Append(set)
			start = end
		}
		if err := out.Write(&w.Encoder, &w.Batch); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// take merges the next page, and returns the place of its sets in the file, which is nil at the end.
func (l *lookupWriter) take(w *parallel.Worker, page *mergedPage) (*file.PageWriter, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	page.parts, page.ends = page.parts[:0], page.ends[:0]
	for l.merged.Len() > 0 && len(page.parts) < min(w.PageBytes, rowrefs.SetPageBytes) {
		if err := l.addNext(w, page); err != nil {
			l.merged.runs = nil
			return nil, err
		}
	}
	if len(page.ends) == 0 {
		return nil, l.flushKeys(w)
	}
	l.count += len(page.ends)
	return l.to.NewPageWriter(l.to.Leaves[1]), nil
}

func (l *lookupWriter) addNext(w *parallel.Worker, page *mergedPage) (err error) {
	if page.parts, err = l.merged.next(page.parts); err != nil {
		return err
	}
	switch l.merged.key.kind {
	case nullListKey:
		// It is the first key of all, so the parts are its alone.
		l.nullLists, err = new(uniter).unite(page.parts)
		page.parts = page.parts[:0]
		return err
	case nullKey:
		l.keys.AppendNulls(1)
	default:
		l.keys.Append(l.merged.key.value)
	}
	page.ends = append(page.ends, len(page.parts))
	if l.keys.Rows < l.keysPerPage && l.keys.Size() < w.PageBytes {
		return nil
	}
	return l.flushKeys(w)
}

func (l *lookupWriter) flushKeys(w *parallel.Worker) error {
	defer l.keys.Reset(l.keys.Leaf)
	return l.to.NewPageWriter(l.keys.Leaf).Write(&w.Encoder, &l.keys)
}
