// Package rabit makes RaBitQ codes: the signs of a randomly rotated residual, further bits of its size, and the
// factors that turn a dot product with either into an estimate of the distance.
package rabit

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
)

const rounds = 4

// SignBytes is the size of the random signs that define a rotation. dim is a multiple of 8.
func SignBytes(dim int) int { return rounds * dim / 8 }

// Rotation is rounds of sign flips and Hadamard transforms.
type Rotation struct {
	// flips has each round's signs, times the scale that keeps lengths as they are.
	flips [rounds][]float32
	// span is the longest power of two within the dimension.
	span int
}

// NewRotation takes SignBytes of signs.
func NewRotation(signs []byte) *Rotation {
	dim := 8 * len(signs) / rounds
	r := &Rotation{span: 1 << (bits.Len(uint(dim)) - 1)}
	for round := range rounds {
		r.flips[round] = slices.Repeat([]float32{1}, dim)
		flips := r.flips[round]
		for i := range r.window(flips, round) {
			r.window(flips, round)[i] = float32(1 / math.Sqrt(float64(r.span)))
		}
		for i := range flips {
			if r.span < dim {
				flips[i] *= math.Sqrt2 / 2
			}
			if signs[(round*dim+i)/8]>>(i%8)&1 == 1 {
				flips[i] = -flips[i]
			}
		}
	}
	return r
}

// window is the part that a round transforms: the start and the end by turns.
func (r *Rotation) window(v []float32, round int) []float32 {
	return v[round%2*(len(v)-r.span):][:r.span]
}

// Apply rotates a vector in place.
func (r *Rotation) Apply(v []float32) {
	for round, flips := range r.flips {
		kernel.Multiply(v, v, flips)
		if kernel.Hadamard(r.window(v, round)); r.span < len(v) {
			kernel.Butterfly(v, len(v)/2)
		}
	}
}

// Factors give a distance as Add + Scale * (the query's dot product with the code), plus the query's own terms.
type Factors struct{ Add, Scale float32 }

// Code is a vector's factors. Error bounds the estimate by Signs.
type Code struct {
	Signs, Full Factors
	Error       float32
}

// Encoder is one goroutine's.
type Encoder struct {
	rotation  *Rotation
	extraBits int
	byDot     bool
	// levels and signs are the codes as numbers about zero.
	levels, signs []float32
	bytes         []byte
}

// NewEncoder makes codes of 1 to 9 bits a dimension, for squared distances or with byDot for dot products.
func NewEncoder(rotation *Rotation, bits int, byDot bool) *Encoder {
	dim := len(rotation.flips[0])
	return &Encoder{rotation, bits - 1, byDot, make([]float32, dim), make([]float32, dim), make([]byte, padded(dim))}
}

// Encode fills signs and extra, which has ExtraBytes. It rotates the residual; the centroid is rotated already.
func (e *Encoder) Encode(signs, extra []byte, residual, centroid []float32) (code Code) {
	e.rotation.Apply(residual)
	dim, square := len(residual), kernel.Dot(residual, residual)
	base, weight := square, float32(2)
	if e.byDot {
		base, weight = 1-kernel.Dot(residual, centroid), 1
	}
	factors := func(code []float32) (_ Factors, along float32) {
		if along = kernel.Dot(code, residual); along == 0 {
			return Factors{Add: base}, 0
		}
		scale := weight * (square / along)
		return Factors{base + scale*kernel.Dot(code, centroid), -scale}, along
	}
	e.fit(residual)
	// Taking the signs from the levels keeps the two alike for a number that rounds to zero.
	bySign := kernel.Grid{Low: -1, Scale: 1, Top: 1}
	bySign.Snap(e.signs, e.levels)
	bySign.Quantize(e.bytes[:dim], e.levels)
	codec.PackBits(signs, e.bytes[:dim])
	var along float32
	if code.Signs, along = factors(e.signs); along != 0 {
		code.Error = weight * errorBound(float64(square), float64(along), float64(dim))
	}
	if e.extraBits > 0 {
		code.Full, _ = factors(e.levels)
		top := float32(int(2)<<e.extraBits - 1)
		kernel.Grid{Low: -top / 2, Scale: 1, Top: top}.Quantize(e.bytes[:dim], e.levels)
		pack(extra, e.bytes, e.extraBits)
	}
	return code
}

// errorBound is the paper's, at the confidence that readers expect.
func errorBound(square, along, dim float64) float32 {
	const confidence = 1.9
	squaredTangent := max(0, square*dim/4/(along*along)-1)
	return float32(confidence * math.Sqrt(square*squaredTangent/(dim-1)))
}

// fit sets the levels to those, of some scalings of v, that point most nearly its way.
func (e *Encoder) fit(v []float32) {
	const trials = 12
	var largest uint32
	for _, value := range v {
		largest = max(largest, math.Float32bits(value)&^(1<<31))
	}
	half, peak := float32(int(1)<<e.extraBits), max(math.Float32frombits(largest), 1e-30)
	// reach is the level that the largest number lands on. Beyond half, it is clipped for the good of the rest.
	snap := func(reach float32) {
		kernel.Grid{Low: -half / reach * peak, Scale: reach / peak, Top: 2*half - 1}.Snap(e.levels, v)
	}
	lowest, highest := max(0.8*half, half-3), min(2.2*half, half+9)
	best, bestCosine := half, float32(0)
	for trial := 0; trial < trials && e.extraBits > 0; trial++ {
		reach := lowest + (highest-lowest)*float32(trial)/(trials-1)
		snap(reach)
		if cosine := kernel.Dot(e.levels, v) / float32(math.Sqrt(float64(kernel.Dot(e.levels, e.levels)))); cosine > bestCosine {
			best, bestCosine = reach, cosine
		}
	}
	snap(best)
}
