package permute

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

const (
	// cachedBytes is the size of a bucket that is put in order within a core's cache.
	cachedBytes = 512 << 10
	// leastReadBytes is the size below which the pieces of a bucket would be read too slowly. It bounds their number too.
	leastReadBytes = 4 << 10
)

// spread is the records of the places [first, end), in buckets of 1<<shift places.
type spread struct {
	first, end int
	shift      uint

	mutex  sync.Mutex
	chunks []chunk
}

// chunk is some records that were stored together, bucket after bucket.
type chunk struct {
	position int64
	// bounds has where each bucket starts, and then the end.
	bounds []uint32
}

type bucket struct {
	of                *spread
	index, first, end int
	bytes             int64
}

func (c *Column) newSpread(first, end int, rowBytes float64) *spread {
	// Wide rows miss the cache anyway, and larger buckets take fewer reads.
	bucketBytes := min(float64(c.pageBytes), max(cachedBytes, 4096*rowBytes))
	rows := max(1, min(c.readRows, int(bucketBytes/rowBytes)))
	mostBuckets := max(2, c.pageBytes/leastReadBytes)
	shift := max(bits.Len(uint(rows))-1, bits.Len(uint((end-first-1)/mostBuckets)))
	return &spread{first: first, end: end, shift: uint(shift)}
}

func (s *spread) count() int { return (s.end-s.first-1)>>s.shift + 1 }

func (s *spread) buckets() []bucket {
	all := make([]bucket, s.count())
	for i := range all {
		all[i] = bucket{of: s, index: i, first: s.first + i<<s.shift, end: min(s.end, s.first+(i+1)<<s.shift)}
	}
	for _, each := range s.chunks {
		for i := range all {
			all[i].bytes += int64(each.bounds[i+1] - each.bounds[i])
		}
	}
	return all
}

// bounds counts each bucket's bytes two entries on. Summed up, that gives the bucket's start one entry on, which moves to
// its end as it is filled.
type bounds struct {
	first uint32
	shift uint
	bytes []uint32
}

func (s *spread) newBounds() bounds {
	return bounds{uint32(s.first), s.shift, make([]uint32, s.count()+2)}
}

func (b *bounds) count(place, size uint32) { b.bytes[uint64(place-b.first)>>(b.shift&63)+2] += size }

func (b *bounds) sum() {
	for i := 2; i < len(b.bytes); i++ {
		b.bytes[i] += b.bytes[i-1]
	}
}

// take returns the position for a record.
func (b *bounds) take(place, size uint32) uint32 {
	next := &b.bytes[uint64(place-b.first)>>(b.shift&63)+1]
	*next += size
	return *next - size
}

func (c *Column) store(s *spread, records []byte, b *bounds) error {
	position, err := c.scratch.Put(records)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.chunks = append(s.chunks, chunk{position, b.bytes})
	return err
}

// distribute stores the worker's records as a chunk.
func (c *Column) distribute(w *Worker, s *spread) error {
	records, b := w.records, s.newBounds()
	for at, size := 0, 0; at < len(records); at += size {
		size = c.sizeAt(records, at)
		b.count(le.Uint32(records[at:]), uint32(size))
	}
	b.sum()
	out := buf.Resize(&w.spread, len(records))
	for at, size := 0, 0; at < len(records); at += size {
		size = c.sizeAt(records, at)
		copy(out[b.take(le.Uint32(records[at:]), uint32(size)):], records[at:at+size])
	}
	return c.store(s, out, &b)
}

// distributeRows stores some measured rows that are in no list, each written straight to its bucket.
func (c *Column) distributeRows(w *Worker, s *spread, from *batch.Batch, first int, places []uint32, bytes int) error {
	b, out := s.newBounds(), buf.Resize(&w.spread, bytes)
	if size := uint32(c.fixedBytes); size > 0 {
		for _, place := range places {
			b.count(place, size)
		}
		b.sum()
		c.encodeFixed(out, &b, from, first, places)
	} else {
		for i, place := range places {
			b.count(place, w.starts[i])
		}
		b.sum()
		c.encodeSingle(out, &b, from, first, places, w.starts)
	}
	return c.store(s, out, &b)
}

// load reads a bucket into the worker's records. It calls use at the end, and whenever they reach maxBytes.
func (c *Column) load(ctx context.Context, w *Worker, b bucket, maxBytes int, use func() error) (err error) {
	w.records = slices.Grow(w.records[:0], int(min(b.bytes, int64(maxBytes))))
	for i := 0; i < len(b.of.chunks) && err == nil; i++ {
		each := &b.of.chunks[i]
		from, to := each.bounds[b.index], each.bounds[b.index+1]
		if err = c.scratch.Get(buf.Extend(&w.records, int(to-from)), each.position+int64(from)); err == nil && len(w.records) >= maxBytes {
			err, w.records = cmp.Or(ctx.Err(), use()), w.records[:0]
		}
	}
	if err = cmp.Or(err, ctx.Err()); err != nil || len(w.records) == 0 {
		return err
	}
	return use()
}
