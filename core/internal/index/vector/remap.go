package vector

import (
	"context"
	"sort"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// remapping is one remap in progress.
type remapping struct {
	*partitioned
	job       *segment.Remap
	survivors *rowrefs.Survivors
	// first and end bound the job's partitions. In its files, the others are empty.
	first, end int
}

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	x, err := openForRemap(ctx, job.From)
	if err != nil {
		return segment.Written{}, err
	}
	defer x.close()
	r := &remapping{job: job}
	if r.partitioned, err = x.findPartitions(); err != nil {
		return segment.Written{}, err
	}
	r.first, r.end = r.partitions.in(job.Range)
	return segment.Written{Details: job.From.Details, Version: job.From.Version}, r.run(ctx)
}

// in returns the partitions that start in a range of the rows.
func (p *partitions) in(r segment.Range) (first, end int) {
	from, to := r.Of(p.rows())
	if r.Index+1 >= r.Count {
		to++
	}
	return sort.SearchInts(p.bounds[:p.count()], from), sort.SearchInts(p.bounds[:p.count()], to)
}

// share is about what the job writes of a file.
func (r *remapping) share(size int64) int64 { return size / int64(max(1, r.job.Range.Count)) }

func (r *remapping) run(ctx context.Context) error {
	if err := r.writeCodes(ctx); err != nil {
		return err
	}
	return r.writeMain(ctx)
}

func (r *remapping) writeMain(ctx context.Context) error {
	if isPart := r.job.Range.IsPart(); isPart && r.main.Rows == 0 {
		return nil
	} else if !isPart && r.survivors.Kept == r.survivors.Rows || r.graphs.rows() == 0 {
		return r.job.To.CopyFile(ctx, r.job.From.Folder, mainFile)
	}
	out, err := r.job.To.Create(ctx, mainFile, r.main.Version, r.main.Leaves, r.share(r.main.Size))
	if err != nil {
		return err
	}
	if r.main.Rows == 0 {
		return r.graphs.finish(r.main, out, r.newBounds(), 0, r.main.Schema.Metadata)
	}
	return r.writeGraphs(ctx, out)
}

// keptOf counts a partition's survivors.
func (r *remapping) keptOf(p int) int {
	return r.survivors.Before(r.partitions.bounds[p+1]) - r.survivors.Before(r.partitions.bounds[p])
}

func (r *remapping) newBounds() []int {
	bounds := make([]int, len(r.partitions.bounds))
	for i, row := range r.partitions.bounds {
		bounds[i] = r.survivors.Before(row)
	}
	return bounds
}

func (r *remapping) writeCodes(ctx context.Context) error {
	addresses, err := r.codes.Leaf(addressColumn)
	if err != nil {
		return err
	}
	out, err := r.job.To.Create(ctx, codesFile, r.codes.Version, r.codes.Leaves, r.share(r.codes.Size))
	if err != nil {
		return err
	}
	from, to := r.partitions.bounds[r.first], r.partitions.bounds[r.end]
	if r.survivors, err = rowrefs.RemapRows(ctx, r.job.Budget, r.codes, addresses, from, to, out, r.job.Addresses.MapAll); err != nil {
		return err
	}
	for _, leaf := range r.codes.Leaves {
		if leaf == r.codeLeaf && (r.storage.Transposed || r.storage.Packed) && r.survivors.Kept < r.survivors.Rows {
			err = r.writeInterleavedCodes(ctx, out)
		} else if leaf != addresses {
			err = r.survivors.KeepColumn(ctx, r.job.Budget, r.codes, leaf, out)
		}
		if err != nil {
			return err
		}
	}
	return r.partitions.finish(r.codes, out, r.newBounds(), r.survivors.Kept, r.codes.Schema.Metadata)
}

// writeInterleavedCodes writes a column whose bytes are shuffled among the rows of each partition.
func (r *remapping) writeInterleavedCodes(ctx context.Context, out *file.Writer) error {
	bounds, width, pageBytes := r.partitions.bounds, r.codeLeaf.Width, r.job.Budget.PageBytes
	starts := pageRuns(bounds, width, pageBytes)
	places := make([]*file.PageWriter, len(starts)-1)
	for i := range places {
		places[i] = out.NewPageWriter(r.codeLeaf)
	}
	pages := make([]codePage, r.job.Budget.Workers)
	return parallel.Run(ctx, r.job.Budget, len(places), func(ctx context.Context, w *parallel.Worker, i int) error {
		page := &pages[w.Index]
		for p := max(r.first, starts[i]); p < min(r.end, starts[i+1]); p++ {
			filter := r.newCodeFilter(p)
			err := r.eachCodes(ctx, w, p, func(codes []byte) error {
				if page.pending = filter(page.pending, codes); len(page.pending) < pageBytes {
					return nil
				}
				return page.flush(w, r.codeLeaf, places[i])
			})
			if err != nil {
				return err
			}
		}
		return page.flush(w, r.codeLeaf, places[i])
	})
}

// cacheBytes is how many bytes of codes are filtered at a time.
const cacheBytes = 256 << 10

// eachCodes passes a partition's stored codes to use, some rows at a time.
func (r *remapping) eachCodes(ctx context.Context, w *parallel.Worker, p int, use func(codes []byte) error) error {
	cursor, rows := &w.Reader.Cursor, r.partitions.bounds[p+1]-r.partitions.bounds[p]
	cursor.Resume(ctx, r.codeColumn, r.codeLeaf)
	err := cursor.Seek(r.partitions.bounds[p])
	for rows > 0 && err == nil {
		w.Batch.Reset(r.codeLeaf)
		var n int
		if n, err = cursor.Read(&w.Batch, rows, cacheBytes); err == nil {
			w.Batch.Flatten()
			rows, err = rows-n, use(w.Batch.Data)
		}
	}
	return err
}

// codePage gathers bytes, which need not come in whole rows, into pages.
type codePage struct {
	pending []byte
	batch   batch.Batch
}

func (c *codePage) flush(w *parallel.Worker, leaf *batch.Leaf, to *file.PageWriter) error {
	whole := len(c.pending) / leaf.Width * leaf.Width
	c.batch.Reset(leaf)
	c.batch.AppendFixed(c.pending[:whole])
	c.pending = append(c.pending[:0], c.pending[whole:]...)
	return to.Write(&w.Encoder, &c.batch)
}
