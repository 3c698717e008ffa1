package vector

import (
	"math"
	"math/bits"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/hnsw"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
)

// distance is that between two vectors, as stock Lance stores it with a link.
type distance = func(a, b uint32) float32

// measure turns codes into a space for a graph.
type measure struct {
	// width is the memory that load fills for one vector.
	width int
	// load takes a record without its id.
	load func(dst, code []byte, partition int)
	over func(memory []byte) distance
	// overMany may be nil.
	overMany func(memory []byte) hnsw.Distances
}

func (m measure) space(memory []byte) hnsw.Space {
	space := hnsw.Space{Distance: m.over(memory), Memory: memory, Width: m.width}
	if m.overMany != nil {
		space.Distances = m.overMany(memory)
	}
	return space
}

func (s *settings) newMeasure() measure {
	m := measure{width: s.codeBytes(), load: func(dst, code []byte, _ int) { copy(dst, code) }}
	switch {
	case s.quantizer == "PQ":
		table := s.centroidDistances()
		m.over = func(codes []byte) distance { return s.productDistance(codes, table) }
	case s.quantizer == "RQ":
		return s.rabitMeasure()
	case s.quantizer == "SQ":
		if m.over = s.scalarDistance; s.metric != "dot" && s.dim <= 1<<16 {
			m.overMany = s.scalarDistances
		}
	case s.metric == "hamming":
		m.over = s.hammingDistance
	default:
		m.width, m.over = 4*s.dim, s.floatDistance
		m.load = func(dst, code []byte, _ int) { s.widen(buf.View[float32](dst), code) }
	}
	return m
}

func row[T any](rows []T, i uint32, width int) []T { return rows[int(i)*width:][:width] }

func (s *settings) floatDistance(memory []byte) distance {
	vectors, dim := buf.View[float32](memory), s.dim
	switch s.metric {
	case "dot":
		return func(a, b uint32) float32 { return 1 - kernel.Dot(row(vectors, a, dim), row(vectors, b, dim)) }
	case "cosine":
		scales := make([]float32, len(vectors)/dim)
		for i := range uint32(len(scales)) {
			scales[i] = float32(1 / math.Sqrt(float64(kernel.Dot(row(vectors, i, dim), row(vectors, i, dim)))))
		}
		return func(a, b uint32) float32 {
			return 1 - kernel.Dot(row(vectors, a, dim), row(vectors, b, dim))*(scales[a]*scales[b])
		}
	}
	return func(a, b uint32) float32 { return kernel.SquaredL2(row(vectors, a, dim), row(vectors, b, dim)) }
}

func (s *settings) hammingDistance(codes []byte) distance {
	return func(a, b uint32) float32 {
		differing, x, y := 0, row(codes, a, s.items), row(codes, b, s.items)
		for ; len(x) >= 8; x, y = x[8:], y[8:] {
			differing += bits.OnesCount64(le.Uint64(x) ^ le.Uint64(y))
		}
		for i, code := range x {
			differing += bits.OnesCount8(code ^ y[i])
		}
		return float32(differing)
	}
}

// scalarDistance is for SQ codes, which spread the bounds over 255 steps. Cosine vectors were normalized first.
func (s *settings) scalarDistance(codes []byte) distance {
	low, dim := s.bounds[0], s.dim
	step := (s.bounds[1] - low) / 255
	if s.metric != "dot" {
		scale := float32(step * step)
		return func(a, b uint32) float32 {
			return scale * float32(kernel.SquaredL2Bytes(row(codes, a, dim), row(codes, b, dim)))
		}
	}
	// A dot product is half of what the squared lengths exceed the squared distance by.
	lengths := make([]float64, len(codes)/dim)
	for i := range lengths {
		for _, code := range row(codes, uint32(i), dim) {
			value := low + step*float64(code)
			lengths[i] += value * value
		}
	}
	return func(a, b uint32) float32 {
		between := step * step * float64(kernel.SquaredL2Bytes(row(codes, a, dim), row(codes, b, dim)))
		return float32(1 - (lengths[a]+lengths[b]-between)/2)
	}
}

func (s *settings) scalarDistances(codes []byte) hnsw.Distances {
	step := (s.bounds[1] - s.bounds[0]) / 255
	scale := float32(step * step)
	return func(from uint32, to []uint32, distances []float32) {
		sums := buf.View[uint32](buf.Bytes(distances))[:len(to)]
		kernel.SquaredL2BytesTo(row(codes, from, s.dim), sums, to, codes)
		for i, sum := range sums {
			distances[i] = scale * float32(sum)
		}
	}
}

// productDistance is for PQ codes, whose distance is a sum over a table of their centroids' distances.
func (s *settings) productDistance(codes []byte, table []float32) distance {
	width, base := s.codeBytes(), float32(0)
	if s.metric == "dot" {
		base = 1
	}
	if s.bits == 4 {
		return func(a, b uint32) float32 {
			sum, other := base, row(codes, b, width)
			for i, code := range row(codes, a, width) {
				sum += table[i<<9|int(code<<4|other[i]&15)] + table[i<<9|1<<8|int(code&0xf0|other[i]>>4)]
			}
			return sum
		}
	}
	return func(a, b uint32) float32 {
		sum, other := base, row(codes, b, width)
		for i, code := range row(codes, a, width) {
			sum += table[i<<16|int(code)<<8|int(other[i])]
		}
		return sum
	}
}

// centroidDistances has, for each sub-vector, what each pair of its centroids adds to a distance.
func (s *settings) centroidDistances() []float32 {
	codebook, centroids, dim := s.codebook.values(), uint32(1)<<s.bits, s.dim/s.subVectors
	table := make([]float32, 0, s.subVectors<<(2*s.bits))
	for a := range uint32(s.subVectors) * centroids {
		for b, first := uint32(0), a/centroids*centroids; b < centroids; b++ {
			if s.metric == "dot" {
				table = append(table, -kernel.Dot(row(codebook, a, dim), row(codebook, first+b, dim)))
			} else {
				table = append(table, kernel.SquaredL2(row(codebook, a, dim), row(codebook, first+b, dim)))
			}
		}
	}
	return table
}
