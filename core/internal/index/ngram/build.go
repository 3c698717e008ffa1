package ngram

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	// maxRunTrigrams keeps the sort of one run short enough for a build to be cancelled soon.
	maxRunTrigrams = 4 << 20
	// trigramBytes is about what one takes until its run is stored.
	trigramBytes = 10
	// workerBytes has room for a gatherer's table, and for runs that are long enough to be few.
	workerBytes = 16 << 20
)

var le = binary.LittleEndian

func checkField(field *schema.Field) error {
	if field.LogicalType != "string" && field.LogicalType != "large_string" {
		return errs.New(errs.Invalid, "an NGRAM index needs a string column, but %q has the type %s", field.Path(), field.LogicalType)
	}
	return segment.CheckOnePerRow(field)
}

// build has workers seal what they read into runs of compact sets, which one merge then unites.
func build(ctx context.Context, job *segment.Build) (written segment.Written, _ error) {
	if job.ByAddressFrom(release.V15) {
		written.Version = addressVersion
	}
	job.Budget = job.Budget.Within(job.MemoryBytes, workerBytes)
	runs := extsort.NewSpilledRuns(job.Budget.Blocks, job.MemoryBytes/4)
	defer runs.Close()
	rest, err := copyInputs(ctx, job, runs)
	if err != nil {
		return written, err
	}
	job.Stages.Begin("tokenize_docs", work.Rows, 0)
	if err := gather(ctx, job, rest, runs); err != nil {
		return written, err
	}
	job.Stages.Begin("write_ngram_index", work.Files, 1)
	return written, write(ctx, job, runs.Readers(job.MemoryBytes/4))
}

func gather(ctx context.Context, job *segment.Build, rows *rowscan.Rows, runs *extsort.SpilledRuns) error {
	spans, gatherers := rows.Spans(job.Budget.Workers), make([]gatherer, job.Budget.Workers)
	limit := min(int(job.MemoryBytes)/2/len(gatherers)/trigramBytes, maxRunTrigrams)
	return parallel.Run(ctx, job.Budget, len(spans), func(ctx context.Context, w *parallel.Worker, i int) error {
		g := &gatherers[w.Index]
		g.characters = analysis.CharactersOf(job.Readers.Oldest)
		// The spare room takes the row that fills a run.
		g.trigrams = slices.Grow(g.trigrams, limit*9/8)
		err := rows.ScanSpan(ctx, w, spans[i], func(chunk *rowscan.Chunk) error {
			chunk.Flatten()
			for row, id := range chunk.IDs {
				g.add(id, chunk.At(&chunk.Leaf.Shape, row), indexfile.IsNull(chunk.Batch, row))
				if len(g.trigrams) >= limit || len(g.ids) == maxRunRows {
					if err := runs.Add(g.seal()); err != nil {
						return err
					}
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		return runs.Add(g.seal())
	})
}

// runReader stands before the set of an entry whose header it has read.
type runReader struct {
	io.Reader
	header [headerBytes]byte
	// behind is another run that waits at the same trigram.
	behind *runReader
}

// postingsWriter has workers take turns to merge a page of trigrams, whose sets each then makes and writes on its own.
type postingsWriter struct {
	to *file.Writer

	mu sync.Mutex
	// waiting has the runs by their next trigram, which is never below next.
	waiting [trigramCount]*runReader
	next    int
	tokens  []uint32
}

// mergedPage is the parts of some trigrams' sets, each after its size, and where each trigram's parts end.
type mergedPage struct {
	parts []byte
	ends  []int
}

func write(ctx context.Context, job *segment.Build, runs []io.Reader) error {
	tokens, sets := postings.Columns[0], postings.Columns[1]
	tokens.Nullable, sets.Metadata = true, map[string][]byte{"lance-encoding:compression": []byte("none")}
	leaves, err := indexfile.Leaves(tokens, sets)
	if err != nil {
		return err
	}
	p := &postingsWriter{}
	for _, run := range runs {
		if err := p.advance(&runReader{Reader: run}); err != nil {
			return err
		}
	}
	if p.to, err = job.To.Create(ctx, postings.Name, job.To.Version, leaves, 0); err != nil {
		return err
	}
	if err := parallel.Run(ctx, job.Budget, job.Budget.Workers, p.writePages); err != nil {
		return err
	}
	var decoded batch.Batch
	decoded.Reset(leaves[0])
	decoded.AppendFixed(buf.Bytes(p.tokens))
	if err := p.to.NewPageWriter(leaves[0]).Write(new(file.Encoder), &decoded); err != nil {
		return err
	}
	return p.to.Finish(uint64(len(p.tokens)), nil)
}

func (p *postingsWriter) advance(run *runReader) error {
	if _, err := io.ReadFull(run, run.header[:]); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	trigram := le.Uint32(run.header[:])
	run.behind, p.waiting[trigram] = p.waiting[trigram], run
	return nil
}

func (p *postingsWriter) writePages(ctx context.Context, w *parallel.Worker, _ int) error {
	var page mergedPage
	var united rowset.Writer
	var set []byte
	for ctx.Err() == nil {
		out, err := p.take(&page, w.PageBytes)
		if out == nil {
			return err
		}
		w.Batch.Reset(p.to.Leaves[1])
		at := 0
		for _, end := range page.ends {
			for at < end {
				part := page.parts[at+4:][:le.Uint32(page.parts[at:])]
				if err := united.AddWritten(rowset.Roaring64, part); err != nil {
					return err
				}
				at += 4 + len(part)
			}
			set = united.Finish(set[:0], rowset.Roaring64)
			w.Batch.Append(set)
		}
		if err := out.Write(&w.Encoder, &w.Batch); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// take merges the next page, and returns its place in the file, which is nil at the end.
func (p *postingsWriter) take(page *mergedPage, pageBytes int) (*file.PageWriter, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	page.parts, page.ends = page.parts[:0], page.ends[:0]
	for ; p.next < trigramCount && len(page.parts) < pageBytes/2; p.next++ {
		if p.waiting[p.next] == nil {
			continue
		}
		if err := p.readParts(page); err != nil {
			p.next = trigramCount
			return nil, err
		}
	}
	if len(page.ends) == 0 {
		return nil, nil
	}
	return p.to.NewPageWriter(p.to.Leaves[1]), nil
}

func (p *postingsWriter) readParts(page *mergedPage) error {
	for p.waiting[p.next] != nil {
		run := p.waiting[p.next]
		p.waiting[p.next] = run.behind
		page.parts = append(page.parts, run.header[4:]...)
		start, size := len(page.parts), int(le.Uint32(run.header[4:]))
		page.parts = slices.Grow(page.parts, size)[:start+size]
		if _, err := io.ReadFull(run, page.parts[start:]); err != nil {
			return err
		}
		if err := p.advance(run); err != nil {
			return err
		}
	}
	p.tokens, page.ends = append(p.tokens, uint32(p.next)), append(page.ends, len(page.parts))
	return nil
}
