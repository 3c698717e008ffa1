package vector

import (
	"cmp"
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
)

// sample is some of a table's vectors in random order, ready to compute with.
type sample struct {
	scratch *extsort.Scratch
	dim     int
	entries []sampled
	// total estimates the vectors of the whole table.
	total float64
}

// sampled is one vector. Its key depends only on its row and the seed.
type sampled struct {
	key      uint64
	position int64
}

func (s *sample) read(dst []float32, first int) error {
	for i := range len(dst) / s.dim {
		if err := s.scratch.Get(buf.Bytes(dst[i*s.dim:][:s.dim]), s.entries[first+i].position); err != nil {
			return err
		}
	}
	return nil
}

// drawSample takes the wanted number of vectors, or all that there are. The caller closes its scratch.
func (b *builder) drawSample(ctx context.Context, wanted int) (*sample, error) {
	// Deleted and null rows are misses, so it draws again from more rows if there are too many.
	live := max(b.live, 1)
	for stride := live / float64(wanted); ; {
		d := &sampler{builder: b, stride: max(1, stride), perRow: int(math.Ceil(float64(wanted) / live))}
		d.sample = sample{scratch: extsort.NewScratch(b.job.Budget.Blocks, b.job.MemoryBytes), dim: b.dim}
		err := d.run(ctx)
		if err == nil && (len(d.entries) >= wanted*9/10 && len(d.entries) >= b.fewestVectors() || d.stride == 1) {
			slices.SortFunc(d.entries, func(a, b sampled) int { return cmp.Compare(a.key, b.key) })
			// The last stride may have had no row left to draw.
			d.entries, d.total = d.entries[:min(wanted, len(d.entries))], (d.total+1)*d.stride-1
			return &d.sample, nil
		}
		if d.scratch.Close(); err != nil {
			return nil, err
		}
		stride /= min(16, 1.1*float64(wanted)/float64(len(d.entries)+1)+0.1)
	}
}

// sampler takes one row at random from each stride of rows.
type sampler struct {
	*builder
	stride float64
	// perRow is how many vectors it takes of a row that has several.
	perRow int

	mu sync.Mutex
	sample
}

// hash gives each pair of numbers a random one of its own.
func (s *settings) hash(a, b uint64) uint64 {
	var source rand.PCG
	source.Seed(s.seed^b*0x9e3779b97f4a7c15, a)
	source.Seed(source.Uint64(), a)
	return source.Uint64()
}

func (d *sampler) offsets(part rowscan.Range) iter.Seq[int] {
	return func(yield func(int) bool) {
		before := int(part.Before)
		for i := max(0, int(float64(before+part.From)/d.stride)-1); ; i++ {
			from, to := int(float64(i)*d.stride), int(float64(i+1)*d.stride)
			offset := from + int(d.hash(uint64(i), math.MaxUint64)%uint64(max(1, to-from))) - before
			if offset >= part.To || (offset >= part.From && !yield(offset)) {
				return
			}
		}
	}
}

func (d *sampler) run(ctx context.Context) error {
	ranges := d.rows.Ranges(max(rangeRows, int(d.stride)*kernel.BlockRows))
	drawn := make([]drawnVectors, d.job.Budget.Workers)
	return parallel.Run(ctx, d.job.Budget, len(ranges), func(ctx context.Context, w *parallel.Worker, i int) error {
		t := &drawn[w.Index]
		err := d.rows.Pick(ctx, w, ranges[i], d.offsets(ranges[i]), func(chunk *rowscan.Chunk) error {
			if d.take(t, chunk); 4*len(t.vectors) < cacheBytes {
				return nil
			}
			return d.keep(t)
		})
		return cmp.Or(err, d.keep(t))
	})
}

// drawnVectors is the vectors that one thread has drawn and not yet put in the sample.
type drawnVectors struct {
	vectors []float32
	keys    []uint64
	// stoodFor counts them together with the other vectors of their rows.
	stoodFor int
	row      [][]byte
}

// largestSquare keeps out of training the vectors whose distances would overflow.
const largestSquare = 1e36

// take draws from a chunk of one row.
func (d *sampler) take(t *drawnVectors, chunk *rowscan.Chunk) {
	t.row = t.row[:0]
	for _, stored := range d.each(chunk.Batch) {
		t.row = append(t.row, stored)
	}
	address, count, found := chunk.Addresses[0], min(len(t.row), d.perRow), len(t.keys)
	for i := range count {
		at := len(t.vectors)
		t.vectors = slices.Grow(t.vectors, d.builder.dim)
		v := t.vectors[at : at+d.builder.dim]
		which := (int(d.hash(address, math.MaxUint32)>>1)%len(t.row) + i*len(t.row)/count) % len(t.row)
		if d.load(v, t.row[which]) && kernel.Dot(v, v) < largestSquare {
			t.vectors, t.keys = t.vectors[:at+len(v)], append(t.keys, d.hash(address, uint64(i)))
		}
	}
	t.stoodFor += len(t.row) - count + len(t.keys) - found
}

func (d *sampler) keep(t *drawnVectors) error {
	position, err := d.scratch.Put(buf.Bytes(t.vectors))
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, key := range t.keys {
		d.entries = append(d.entries, sampled{key, position + int64(4*i*d.builder.dim)})
	}
	d.total += float64(t.stoodFor)
	t.vectors, t.keys, t.stoodFor = t.vectors[:0], t.keys[:0], 0
	return err
}

// load makes a stored vector ready to compute with. It reports false for one that is left out of the index.
func (s *settings) load(dst []float32, stored []byte) bool {
	if s.expand(dst, stored); s.metric == "cosine" {
		return normalize(dst)
	}
	return isFinite(kernel.Dot(dst, dst)) || allFinite(dst)
}
