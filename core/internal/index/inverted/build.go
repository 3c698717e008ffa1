package inverted

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// minSharedPageBytes keeps the runs of many workers long enough to be worth a merge.
const minSharedPageBytes = 1 << 20

// builder makes a segment. Workers turn documents into runs, which are sorted by token, and add them to the open
// partition. When that is full, or the rows end, all workers merge its runs into files.
type builder struct {
	*segment.Build
	*parameters
	// depth is how many places in lists a document has, which is none unless it is an element.
	depth int
	// rows is those that must be tokenised.
	rows   rowscan.Rows
	tokens analysis.Options
	// pageBytes sizes all that a worker holds, which is up to ten times as much.
	pageBytes int

	// mu is held for reading by each worker that has an unfinished run.
	mu   sync.RWMutex
	open *pendingPartition
}

func build(ctx context.Context, job *segment.Build) (_ segment.Written, err error) {
	share := max(int(job.MemoryBytes)/10/job.Budget.Workers, minSharedPageBytes)
	b := &builder{Build: job, rows: *job.Rows, pageBytes: min(job.Budget.PageBytes, share)}
	if b.parameters, err = parseParameters(job.Parameters); err != nil {
		return segment.Written{}, err
	}
	b.Format = cmp.Or(b.Format, defaultFormat(job.Readers.Oldest))
	if err := b.fitField(); err != nil {
		return segment.Written{}, err
	}
	if job.IsPiece {
		if err := b.startPiece(ctx); err != nil {
			return segment.Written{}, err
		}
	}
	b.open = b.newPending(0)
	defer func() { b.open.scratch.Close() }()
	if err := b.copyInputs(ctx); err != nil {
		return segment.Written{}, err
	}
	if len(b.rows.Fragments) > 0 {
		if err := b.prepareToTokenize(); err != nil {
			return segment.Written{}, segment.RefusingRows(err)
		}
	}
	job.Stages.Begin("tokenize_docs", work.Rows, 0)
	if err := b.gather(ctx); err != nil {
		return segment.Written{}, err
	}
	job.Stages.Begin("copy_partitions", work.Partitions, int(b.open.id)+int(min(b.open.docs, 1)))
	if b.open.docs > 0 {
		if err := b.cut(ctx); err != nil {
			return segment.Written{}, err
		}
	}
	job.Stages.Begin("write_metadata", work.Files, 1)
	if err := b.writeHead(ctx); err != nil {
		return segment.Written{}, err
	}
	return b.written()
}

func (b *builder) gather(ctx context.Context) error {
	spans, gatherers := b.rows.Spans(b.Budget.Workers), make([]*gatherer, b.Budget.Workers)
	return parallel.Run(ctx, b.Budget, len(spans), func(ctx context.Context, w *parallel.Worker, i int) error {
		if gatherers[w.Index] == nil {
			gatherers[w.Index] = b.newGatherer()
		}
		w.PageBytes = b.pageBytes
		return gatherers[w.Index].gatherSpan(ctx, w, spans[i], i)
	})
}

// cutIfFull waits for the other workers to end their runs, which they do as soon as the partition is full.
func (b *builder) cutIfFull(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.open.full.Load() {
		return nil
	}
	return b.cut(ctx)
}

// cut writes the open partition, and opens the next.
func (b *builder) cut(ctx context.Context) error {
	done := b.open
	defer done.scratch.Close()
	b.open = b.newPending(done.id + 1)
	return (&partitionWriter{builder: b, pendingPartition: done}).write(ctx)
}

func (b *builder) create(ctx context.Context, name string, columns ...indexfile.Column) (*file.Writer, error) {
	leaves, err := indexfile.Leaves(columns...)
	if err != nil {
		return nil, err
	}
	return b.To.Create(ctx, name, b.To.Version, leaves, 0)
}

func (b *builder) writeHead(ctx context.Context) (err error) {
	partitions := []uint64{}
	for id := range b.open.id {
		partitions = append(partitions, b.partitionID(id))
	}
	metadata := b.formatMetadata()
	if metadata[tokenFormatKey] = []byte(tokenFormat); b.Format == 1 {
		metadata[tailKey] = []byte(fixedTail)
	}
	if b.Readers.Oldest < release.Assumed {
		metadata[releaseKey] = []byte(b.Readers.Oldest.String())
	}
	if metadata[parametersKey], err = json.Marshal(b.settings); err != nil {
		return err
	}
	return writeHead(ctx, b.To, b.fileName(0, headKind), partitions, roaring.New(), metadata)
}

func writeHead(ctx context.Context, to *indexfile.Output, name string, partitions []uint64, hidden *roaring.Bitmap, metadata map[string][]byte) (err error) {
	if metadata[partitionsKey], err = json.Marshal(partitions); err != nil {
		return err
	}
	set, err := hidden.ToBytes()
	if err != nil {
		return err
	}
	return to.WriteValue(ctx, name, indexfile.Column{Name: hiddenColumn, Type: "binary"}, set, metadata)
}
