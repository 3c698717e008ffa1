package vector

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/lancecompact/lancecompact/core/internal/index/vector/hnsw"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/rabit"
)

// rabitTerms follow the bytes of a vector in the space of RQ codes. Its residual is scale times its centred bytes.
type rabitTerms struct {
	scale float32
	// square is that of the centred bytes, and own what the vector adds to any distance.
	square, own float32
}

const rabitTermBytes = 12

func termsAfter(vector []byte, dim int) *rabitTerms {
	return (*rabitTerms)(unsafe.Pointer(&vector[dim:][:rabitTermBytes][0]))
}

// rabitMeasure keeps a byte of each dimension's level, so that distances cost what they do for SQ codes.
func (s *settings) rabitMeasure() measure {
	dim, width, decoder := s.dim, s.dim+rabitTermBytes, rabit.NewDecoder(s.bits)
	weight, centroids := float32(2), []float32(nil)
	if s.metric == "dot" {
		weight, centroids = 1, slices.Clone(s.centroids.values())
		for rotation, centroid := rabit.NewRotation(s.rotation.RotationSigns), centroids; len(centroid) > 0; centroid = centroid[dim:] {
			rotation.Apply(centroid[:dim])
		}
	}
	load := func(dst, code []byte, partition int) {
		signs, factors := code[:dim/8], code[dim/8:]
		extra := factors[12:][:rabit.ExtraBytes(dim, s.bits)]
		if s.bits > 1 {
			factors = factors[12+len(extra):]
		}
		middle, step := decoder.Decode(dst[:dim], signs, extra)
		terms, along := termsAfter(dst, dim), float32(0)
		terms.scale, terms.square = -math.Float32frombits(le.Uint32(factors[4:]))/weight*step, 0
		for i, level := range dst[:dim] {
			if terms.square += (float32(level) - middle) * (float32(level) - middle); centroids != nil {
				centroid := centroids[partition*dim+i]
				along += centroid * (centroid/2 + terms.scale*(float32(level)-middle))
			}
		}
		if terms.own = terms.scale * terms.scale * terms.square; centroids != nil {
			terms.own = 0.5 - along
		}
	}
	return measure{width: width, load: load, over: func(memory []byte) distance {
		return func(a, b uint32) float32 {
			x, y := row(memory, a, width), row(memory, b, width)
			p, q := termsAfter(x, dim), termsAfter(y, dim)
			dot := (p.square + q.square - float32(kernel.SquaredL2Bytes(x[:dim], y[:dim]))) / 2
			return p.own + q.own - weight*(p.scale*q.scale)*dot
		}
	}}
}

// fitRabit takes what the measure needs from a segment's files.
func (s *settings) fitRabit(x *partitioned) error {
	s.dim, s.centroids = x.storage.CodeDim, arrayIn(x.graphs.stored.Centroids)
	if s.bits < 1 || s.bits > 9 || s.dim != 8*x.codeLeaf.Width || !s.hasColumnsOf(x.index) || s.centroids == nil || s.centroids.size() != s.dim*x.graphs.count() {
		return corrupt(x.codes, "its quantizer does not fit its codes")
	}
	if s.metric == "dot" {
		return s.checkRabit(s.rotation)
	}
	return nil
}

// loadRabitSpace is loadSpace for codes that take several columns.
func (g *graphRemapping) loadRabitSpace(ctx context.Context, p int) (hnsw.Space, error) {
	records, err := newRecordReader(ctx, g.of.index)
	if err != nil {
		return hnsw.Space{}, err
	}
	first, rows, width := g.partitions.bounds[p], g.partitions.bounds[p+1]-g.partitions.bounds[p], g.measure.width
	memory, atOnce := make([]byte, 0, g.keptOf(p)*width), records.rowsIn(g.job.Budget.PageBytes)
	for from := 0; from < rows; from += atOnce {
		if err := records.read(place{first, rows, from, min(atOnce, rows-from)}); err != nil {
			return hnsw.Space{}, err
		}
		for i := range min(atOnce, rows-from) {
			if g.survivors.Has(first + from + i) {
				memory = memory[:len(memory)+width]
				g.measure.load(memory[len(memory)-width:], row(records.block, uint32(i), records.recordBytes)[idBytes:], p)
			}
		}
	}
	return g.measure.space(memory), nil
}
