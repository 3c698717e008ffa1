package vector

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
)

// buckets is a bucket sort of records of one size, which keeps their order. One goroutine at a time adds,
// and afterwards any number read.
type buckets struct {
	recordBytes, chunkBytes int
	all                     []bucket
	scratch                 *extsort.Scratch
	release                 func()
}

// bucket is a chain of full chunks in the scratch, and one being filled. A chunk starts with the position of
// the one before it, so memory does not grow with their number.
type bucket struct {
	count int
	last  int64
	open  []byte
}

const chainBytes = 8

// newBuckets holds about memoryBytes. The caller closes it.
func newBuckets(pool *budget.Blocks, memoryBytes int64, count, recordBytes int) (*buckets, error) {
	const largestChunk = 64 << 10
	chunkBytes := max(1, min(int(memoryBytes/2)/count, largestChunk)/recordBytes) * recordBytes
	memory, release, err := budget.Mapped(count * (chainBytes + chunkBytes))
	if err != nil {
		return nil, err
	}
	b := &buckets{recordBytes, chunkBytes, nil, extsort.NewScratch(pool, memoryBytes-int64(len(memory))), release}
	for chunk := range slices.Chunk(memory, chainBytes+chunkBytes) {
		b.all = append(b.all, bucket{open: chunk[:chainBytes]})
	}
	return b, nil
}

func (b *buckets) close() {
	b.scratch.Close()
	b.release()
}

func (b *buckets) add(to int, record []byte) (err error) {
	p := &b.all[to]
	if len(p.open) == cap(p.open) {
		le.PutUint64(p.open, uint64(p.last))
		p.last, err = b.scratch.Put(p.open)
		p.open = p.open[:chainBytes]
	}
	p.open, p.count = append(p.open, record...), p.count+1
	return err
}

// bounds has each bucket's first record among all, and then their number.
func (b *buckets) bounds() []int {
	bounds := []int{0}
	for i, p := range b.all {
		bounds = append(bounds, bounds[i]+p.count)
	}
	return bounds
}

// each passes a bucket's records to use, in multiples of blockRows but for the last. buffer is the caller's scratch.
func (b *buckets) each(ctx context.Context, from int, buffer *[]byte, use func(records []byte) error) error {
	p := &b.all[from]
	positions := make([]int64, (p.count*b.recordBytes-len(p.open[chainBytes:]))/b.chunkBytes)
	var chain [chainBytes]byte
	for i, position := len(positions)-1, p.last; i >= 0; i-- {
		if err := b.scratch.Get(chain[:], position); err != nil {
			return err
		}
		positions[i], position = position, int64(le.Uint64(chain[:]))
	}
	block := blockRows * b.recordBytes
	*buffer = slices.Grow((*buffer)[:0], block+b.chunkBytes)
	held := *buffer
	for _, position := range positions {
		held = held[:len(held)+b.chunkBytes]
		err := b.scratch.Get(held[len(held)-b.chunkBytes:], position+chainBytes)
		if whole := len(held) / block * block; err == nil && whole > 0 {
			err = use(held[:whole])
			held = append(held[:0], held[whole:]...)
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return use(append(held, p.open[chainBytes:]...))
}

func (b *buckets) eachRecord(ctx context.Context, from int, buffer *[]byte, use func(record []byte) error) error {
	return b.each(ctx, from, buffer, func(records []byte) (err error) {
		for ; len(records) > 0 && err == nil; records = records[b.recordBytes:] {
			err = use(records[:b.recordBytes])
		}
		return err
	})
}

// appendField appends the bytes [offset, offset+width) of each record.
func (b *buckets) appendField(dst, records []byte, offset, width int) []byte {
	for ; len(records) > 0; records = records[b.recordBytes:] {
		dst = append(dst, records[offset:offset+width]...)
	}
	return dst
}
