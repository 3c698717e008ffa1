package order

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
)

const (
	// axisBits makes the cells of two axes hold a few rows each, in the largest group.
	axisBits   = 12
	sampleRows = 32 << 10
	// sampleBytes is how much of a value tells it from others.
	sampleBytes = 128
)

// axis turns a key's values into their ranks among a sample, so that skew and types make no difference.
type axis struct {
	*key
	// steps rise. A value has the coordinate of the first that is not below it.
	steps []step
}

type step struct {
	head       uint64
	value      []byte
	coordinate uint32
}

func headOf(value []byte) uint64 { return extsort.Order{}.Key(value) }

func (a *axis) bytesOf(dst []byte, b *batch.Batch, row int) []byte {
	dst = a.appendBytes(dst, b, row)
	return dst[:min(len(dst), sampleBytes)]
}

func (a *axis) learn(sample [][]byte) {
	slices.SortFunc(sample, bytes.Compare)
	for from, to := 0, 0; from < len(sample); from = to {
		for to < len(sample) && bytes.Equal(sample[to], sample[from]) {
			to++
		}
		next := step{headOf(sample[from]), sample[from], uint32((from + to) / 2 << axisBits / len(sample))}
		if last := len(a.steps) - 1; last >= 0 && a.steps[last].coordinate == next.coordinate {
			a.steps = a.steps[:last]
		}
		a.steps = append(a.steps, next)
	}
}

func (a *axis) coordinate(value []byte) uint32 {
	head, at := headOf(value), 0
	for left := len(a.steps); left > 0; left /= 2 {
		if s := &a.steps[at+left/2]; s.head < head || s.head == head && bytes.Compare(s.value, value) < 0 {
			at += (left + 1) / 2
		}
	}
	if at == len(a.steps) {
		return 1<<axisBits - 1
	}
	return a.steps[at].coordinate
}

// learnAxes takes one row, as if at random, from each stride of rows.
func (s *sorting) learnAxes(ctx context.Context) ([]axis, error) {
	axes, stride := make([]axis, len(s.keys)), max(1, s.count/sampleRows)
	for i := range axes {
		axes[i].key = &s.keys[i]
	}
	var mutex sync.Mutex
	samples, spans := make([][][]byte, len(axes)), s.rows.Spans(s.Budget.Workers)
	err := parallel.Run(ctx, s.Budget, len(spans), func(ctx context.Context, w *parallel.Worker, span int) error {
		return s.rows.ScanSpan(ctx, w, spans[span], func(chunk *rowscan.Chunk) error {
			mutex.Lock()
			defer mutex.Unlock()
			first := s.rankOf(chunk)
			for n := first / stride; n*stride < first+chunk.Rows; n++ {
				row := n*stride + int(uint64(n)*0x9e3779b97f4a7c15>>33)%stride - first
				for i := 0; i < len(axes) && row >= 0 && row < chunk.Rows; i++ {
					samples[i] = append(samples[i], bytes.Clone(axes[i].bytesOf(nil, valuesOf(chunk, i), row)))
				}
			}
			return nil
		})
	})
	for i := range axes {
		axes[i].learn(samples[i])
	}
	return axes, err
}

// distanceAlong returns a point's place on the Hilbert curve, by Skilling's method. It changes the point.
func distanceAlong(point []uint32) (distance uint64) {
	first := point[0]
	for bit := uint(axisBits - 1); bit > 0; bit-- {
		lower := uint32(1)<<bit - 1
		first ^= lower & -(first >> bit & 1)
		for i := 1; i < len(point); i++ {
			// A set bit mirrors the first axis, and a clear one swaps the two.
			isSet := -(point[i] >> bit & 1)
			swapped := (first ^ point[i]) & lower &^ isSet
			first, point[i] = first^lower&isSet^swapped, point[i]^swapped
		}
	}
	point[0] = first
	for bit := axisBits - 1; bit >= 0; bit-- {
		for _, coordinate := range point {
			distance = distance<<1 | uint64(coordinate>>bit&1)
		}
	}
	// So far it is in Gray code.
	for shift := 1; shift < 64; shift *= 2 {
		distance ^= distance >> shift
	}
	return distance
}
