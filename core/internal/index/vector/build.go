package vector

import (
	"context"
	"math"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// builder is one build: it trains on a sample, encodes every row into the bucket of its partition, and
// writes the buckets out.
type builder struct {
	*settings
	job *segment.Build
	// rows is the job's, but reports no progress.
	rows rowscan.Rows
	// stored counts deleted rows too, and live does not.
	stored, live float64
	progress     progress

	leaves  []*batch.Leaf
	records *buckets
	loss    float64
	// largestInput is the merge input whose records were copied first, or nil.
	largestInput *segment.CopiedInput
}

func newBuilder(job *segment.Build) (*builder, error) {
	s, err := settingsFor(job)
	b := &builder{settings: s, job: job, rows: *job.Rows}
	for _, fragment := range b.rows.Fragments {
		b.stored, b.live = b.stored+float64(fragment.Rows), b.live+float64(fragment.Live)
	}
	b.progress.report, b.progress.rows, b.rows.Progress = b.rows.Progress, b.live, nil
	return b, err
}

func build(ctx context.Context, job *segment.Build) (segment.Written, error) {
	b, err := newBuilder(job)
	if err == nil && len(job.Rows.Fragments) > 0 {
		err = b.run(ctx)
	}
	if err != nil {
		return segment.Written{}, err
	}
	return b.written()
}

func (b *builder) run(ctx context.Context) (err error) {
	// Without a size, Lance 15's optimize would join the partitions that the user asked for.
	if b.job.Whole && b.reader >= release.V15 && b.partitions > 0 && b.partitionRows == 0 && !b.several {
		b.partitionRows = int(math.Ceil(b.live / float64(b.partitions)))
	}
	if err := b.train(ctx); err != nil {
		return err
	}
	if b.leaves, err = indexfile.Leaves(b.recordColumns()...); err != nil {
		return err
	}
	recordBytes := 0
	for _, leaf := range b.leaves {
		recordBytes += leaf.Width
	}
	if b.records, err = newBuckets(b.job.Budget.Blocks, b.bucketBytes(), b.partitions, recordBytes); err != nil {
		return err
	}
	defer b.records.close()
	b.job.Stages.Begin("shuffle", work.Rows, 0)
	if err := b.copyInputs(ctx); err != nil {
		return err
	}
	if err := b.shuffle(ctx); err != nil {
		return err
	}
	for _, p := range b.records.all {
		if p.count > math.MaxInt32 {
			return errs.New(errs.Invalid, "a partition would have %d vectors, which is too many: raise num_partitions", p.count)
		}
	}
	b.job.Stages.Begin("merge_partitions", work.Partitions, b.partitions)
	if err := b.writeCodes(ctx); err != nil {
		return err
	}
	return b.writeMain(ctx)
}

// bucketBytes leaves most of the memory to graphs, if there are any.
func (b *builder) bucketBytes() int64 {
	if b.hasGraphs {
		return b.job.MemoryBytes / 16
	}
	return b.job.MemoryBytes / 2
}

// trainingShare is about how much of a build without graphs one clustering takes.
const trainingShare = 0.2

func (b *builder) encodingShare() float64 {
	if b.hasGraphs {
		return 0.1
	}
	return 0.9
}

// progress reports the share of the work that is done as that share of the rows.
type progress struct {
	report func(rows uint64)
	rows   float64

	mu sync.Mutex
	// promised is the share of the stages so far.
	promised, done float64
	reported       uint64
}

// stage starts some steps that take the given share of the work that is left.
func (p *progress) stage(share float64, steps int) (advance func(steps int)) {
	share *= 1 - p.promised
	p.promised += share
	return func(more int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.done += share * float64(more) / float64(max(steps, 1))
		if now := uint64(p.done * p.rows); now > p.reported && p.report != nil {
			p.report(now - p.reported)
			p.reported = now
		}
	}
}
