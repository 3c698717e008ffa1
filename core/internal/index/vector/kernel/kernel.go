// Package kernel is the arithmetic of vector indexes, in AVX-512, AVX2, NEON and portable Go.
//
// A function's other slices must be at least as long as its first.
package kernel

//go:generate go run -C gen . -pkg kernel -out ../kernels_amd64.s -stubs ../kernels_amd64.go

// set is the kernels of one instruction set. They take whole registers, and leave the rest to a narrower set.
type set struct {
	name string
	// lanes is how many floats fill a register, and byteLanes how many bytes.
	lanes, byteLanes int
	narrower         *set

	dot, squaredL2 func(a, b []float32) float32
	squaredL2Bytes func(a, b []byte) uint32
	// squaredL2BytesTo, which may be nil, takes pairs of picks.
	squaredL2BytesTo                  func(a []byte, sums, picks []uint32, rows []byte)
	subtract, multiply, addDifference func(dst, a, b []float32)
	butterfly                         func(v []float32, half int)
	mixLanes                          func(v []float32)
	widenHalves                       func(dst []float32, src []uint16)
	quantize                          func(dst []byte, src []float32, low, scale, top float32)
	snap                              func(dst, src []float32, low, scale, top, middle float32)
	scoreTiles                        func(leaders, rows, groups []float32, stride, dim int)
	pickBest                          func(nearest []uint32, leaders []float32)
}

// widest is the best set that the processor has. Only tests change it.
var widest = detect()

// share divides n elements among the sets.
func share(n int, run func(s *set, from, to int)) {
	for s, from := widest, 0; from < n; s = s.narrower {
		if to := n &^ (s.lanes - 1); to > from {
			run(s, from, to)
			from = to
		}
	}
}

// Dot is the sum of the products.
func Dot(a, b []float32) (sum float32) {
	share(len(a), func(s *set, from, to int) { sum += s.dot(a[from:to], b[from:to]) })
	return sum
}

// SquaredL2 is the sum of the squared differences.
func SquaredL2(a, b []float32) (sum float32) {
	share(len(a), func(s *set, from, to int) { sum += s.squaredL2(a[from:to], b[from:to]) })
	return sum
}

// SquaredL2Bytes is SquaredL2 for bytes.
func SquaredL2Bytes(a, b []byte) (sum int) {
	// More squares of bytes than this might not fit 32 bits.
	const most = 1 << 16
	for s := widest; len(a) > 0; {
		if n := min(len(a), most) &^ (s.byteLanes - 1); n > 0 {
			sum += int(s.squaredL2Bytes(a[:n], b[:n]))
			a, b = a[n:], b[n:]
		} else {
			s = s.narrower
		}
	}
	return sum
}

// SquaredL2BytesTo gives the SquaredL2Bytes of a and each of some rows as long as it, which must exist. a has at most 1<<16 bytes.
func SquaredL2BytesTo(a []byte, sums, picks []uint32, rows []byte) {
	s, done := widest, 0
	for len(a)&(s.byteLanes-1) != 0 {
		s = s.narrower
	}
	if sums = sums[:len(picks)]; s.squaredL2BytesTo != nil && len(a) > 0 {
		s.squaredL2BytesTo(a, sums, picks, rows)
		done = len(picks) &^ 1
	}
	for i := done; i < len(picks); i++ {
		sums[i] = uint32(SquaredL2Bytes(a, rows[int(picks[i])*len(a):]))
	}
}

// Subtract sets dst to a - b.
func Subtract(dst, a, b []float32) {
	share(len(dst), func(s *set, from, to int) { s.subtract(dst[from:to], a[from:to], b[from:to]) })
}

// Multiply sets dst to a * b.
func Multiply(dst, a, b []float32) {
	share(len(dst), func(s *set, from, to int) { s.multiply(dst[from:to], a[from:to], b[from:to]) })
}

// AddDifference adds a - b to dst.
func AddDifference(dst, a, b []float32) {
	share(len(dst), func(s *set, from, to int) { s.addDifference(dst[from:to], a[from:to], b[from:to]) })
}

// Butterfly cuts v into blocks of twice half elements, and replaces the halves of each by their sum and difference.
func Butterfly(v []float32, half int) {
	s := widest
	for half%s.lanes != 0 {
		s = s.narrower
	}
	if len(v) >= 2*half && half > 0 {
		s.butterfly(v[:len(v)-len(v)%(2*half)], half)
	}
}

// Hadamard applies the Walsh-Hadamard transform, unscaled. The length of v is a power of two.
func Hadamard(v []float32) {
	s := widest
	for len(v)%s.lanes != 0 {
		s = s.narrower
	}
	s.mixLanes(v)
	for half := s.lanes; half < len(v); half *= 2 {
		Butterfly(v, half)
	}
}

// WidenHalves converts float16 numbers.
func WidenHalves(dst []float32, src []uint16) {
	share(len(dst), func(s *set, from, to int) { s.widenHalves(dst[from:to], src[from:to]) })
}

// Grid puts a number on the step (v - Low) * Scale, rounded down and held within 0 and Top.
type Grid struct{ Low, Scale, Top float32 }

// Quantize stores the lowest byte of each number's step.
func (g Grid) Quantize(dst []byte, src []float32) {
	share(len(dst), func(s *set, from, to int) { s.quantize(dst[from:to], src[from:to], g.Low, g.Scale, g.Top) })
}

// Snap stores each number's step, counted from the middle of the grid.
func (g Grid) Snap(dst, src []float32) {
	share(len(dst), func(s *set, from, to int) { s.snap(dst[from:to], src[from:to], g.Low, g.Scale, g.Top, g.Top/2) })
}

// Prefetch starts to bring some memory into the cache.
func Prefetch(data []byte) { prefetch(data) }

// PrefetchRows is Prefetch for the first bytes of some rows.
func PrefetchRows(picks []uint32, rows []byte, stride, bytes int) {
	prefetchRows(picks, rows, stride, bytes)
}
