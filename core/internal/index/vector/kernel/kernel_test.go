package kernel

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// onEverySet runs a test with each set of kernels that the processor has.
func onEverySet(t *testing.T, test func(t *testing.T, r *rand.Rand)) {
	defer func() { widest = detect() }()
	for widest = detect(); widest != nil; widest = widest.narrower {
		t.Run(widest.name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// whole returns small whole numbers, whose sums are exact in any order.
func whole(r *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(r.IntN(41) - 20)
	}
	return values
}

func TestSumsAgreeWithArithmeticAtEveryLength(t *testing.T) {
	onEverySet(t, func(t *testing.T, r *rand.Rand) {
		var a, b []byte
		var x, y []float32
		product, squares := 0, 0
		for range 400 {
			require.EqualValues(t, product, Dot(x, y))
			require.EqualValues(t, squares, SquaredL2(x, y))
			require.Equal(t, squares, SquaredL2Bytes(a, b))
			Prefetch(a)
			i, j := r.IntN(256), r.IntN(256)
			a, b, x, y = append(a, byte(i)), append(b, byte(j)), append(x, float32(i)), append(y, float32(j))
			product, squares = product+i*j, squares+(i-j)*(i-j)
		}
		require.Equal(t, 70_001*255*255, SquaredL2Bytes(make([]byte, 70_001), slices.Repeat([]byte{255}, 70_001)))
	})
}

func TestSumsToSeveralRowsAgreeWithSingleOnes(t *testing.T) {
	onEverySet(t, func(t *testing.T, r *rand.Rand) {
		for _, width := range []int{1, 16, 31, 32, 64, 96, 128, 768} {
			rows := make([]byte, 9*width)
			for i := range rows {
				rows[i] = byte(r.IntN(256))
			}
			var picks, want []uint32
			for range 8 {
				got := append(make([]uint32, len(picks)), 7)
				PrefetchRows(picks, rows, width, width)
				SquaredL2BytesTo(rows[:width], got, picks, rows)
				require.Equal(t, append(slices.Clone(want), 7), got)
				pick := r.IntN(9)
				picks, want = append(picks, uint32(pick)), append(want, squaredL2Bytes(rows[:width], rows[pick*width:]))
			}
		}
	})
}

func TestElementsAgreeWithArithmeticAndStayInBounds(t *testing.T) {
	onEverySet(t, func(t *testing.T, r *rand.Rand) {
		grid := Grid{Low: -15, Scale: 16.5, Top: 511}
		stepOf := func(value float32) float32 { return float32(int(min(max((value+15)*16.5, 0), 511))) }
		for n := range 60 {
			a, b, old := whole(r, n), whole(r, n), whole(r, n+maxLanes)
			check := func(run func(dst, a, b []float32), want func(i int) float32) {
				got, wanted := slices.Clone(old), slices.Clone(old)
				for i := range n {
					wanted[i] = want(i)
				}
				run(got[:n], a, b)
				require.Equal(t, wanted, got)
			}
			check(Subtract, func(i int) float32 { return a[i] - b[i] })
			check(Multiply, func(i int) float32 { return a[i] * b[i] })
			check(AddDifference, func(i int) float32 { return old[i] + a[i] - b[i] })
			check(func(dst, a, _ []float32) { grid.Snap(dst, a) }, func(i int) float32 { return stepOf(a[i]) - 255.5 })
			check(func(dst, _, _ []float32) { Butterfly(dst, n/2) }, func(i int) float32 {
				if i < n/2 {
					return old[i] + old[i+n/2]
				} else if i < n/2*2 {
					return old[i-n/2] - old[i]
				}
				return old[i]
			})
			got, wanted := make([]byte, n+maxLanes), make([]byte, n+maxLanes)
			for i, value := range a {
				wanted[i] = byte(int(stepOf(value)))
			}
			grid.Quantize(got[:n], a)
			require.Equal(t, wanted, got)
		}
	})
}

func TestHadamardIsTheMatrixProduct(t *testing.T) {
	onEverySet(t, func(t *testing.T, r *rand.Rand) {
		for n := 1; n <= 256; n *= 2 {
			v, want := whole(r, n), make([]float32, n)
			for i := range n * n {
				want[i/n] += v[i%n] * float32(1-bits.OnesCount(uint(i/n&(i%n)))%2*2)
			}
			Hadamard(v)
			require.Equal(t, want, v)
		}
	})
}

func TestEveryHalfWidensExactly(t *testing.T) {
	halves, got := make([]uint16, 1<<16), make([]float32, 1<<16)
	for i := range halves {
		halves[i] = uint16(i)
	}
	onEverySet(t, func(t *testing.T, _ *rand.Rand) {
		WidenHalves(got, halves)
		for half, value := range got {
			exponent, fraction := half>>10&31, float64(half&1023)
			want := math.Ldexp(1024*float64(min(exponent, 1))+fraction, max(exponent, 1)-25)
			if exponent == 31 {
				want = math.Inf(1)
			}
			isNaN := exponent == 31 && fraction > 0
			if math.IsNaN(float64(value)) != isNaN || (!isNaN && float64(value) != want*float64(1-half>>15*2)) {
				t.Fatalf("%#x became %v", half, value)
			}
		}
	})
}

func TestNearestIsTheFirstOfTheBest(t *testing.T) {
	onEverySet(t, func(t *testing.T, r *rand.Rand) {
		var panel Panel
		var finder Finder
		for trial := range 120 {
			dim, count, rows := 1+r.IntN(21), 1+r.IntN(100), r.IntN(2*BlockRows+9)
			if trial == 0 {
				dim, count = 700, 100
			}
			byDot, stride := trial%3 == 1, dim+r.IntN(3)
			centroids, points, got := whole(r, count*dim), whole(r, rows*stride), make([]uint32, rows)
			panel.Set(centroids, dim, byDot)
			finder.Nearest(got, &panel, points, stride)
			for row := range rows {
				var scores []float32
				for centroid := range slices.Chunk(centroids, dim) {
					if scores = append(scores, squaredL2(centroid, points[row*stride:])); byDot {
						scores[len(scores)-1] = -dot(centroid, points[row*stride:])
					}
				}
				require.EqualValues(t, slices.Index(scores, slices.Min(scores)), got[row], "trial %d", trial)
			}
		}
	})
}

func TestNearestCopesWithFarAndHugeRows(t *testing.T) {
	onEverySet(t, func(t *testing.T, _ *rand.Rand) {
		var panel Panel
		var finder Finder
		got := make([]uint32, 4)
		panel.Set([]float32{9000, 9000, 9000.25, 9000, 9000, 9000.25, 1e12, 0}, 2, false)
		finder.Nearest(got, &panel, []float32{9000.1, 9000, 9000.2, 9000, 9000, 9000.2, 3e38, -3e38}, 2)
		require.Equal(t, []uint32{0, 1, 2}, got[:3])
		require.Less(t, got[3], uint32(4))
	})
}

func BenchmarkNearest(b *testing.B) {
	for _, dim := range []int{8, 16, 768} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			var panel Panel
			var finder Finder
			r, nearest := rand.New(rand.NewPCG(1, 2)), make([]uint32, BlockRows)
			panel.Set(whole(r, 256*dim), dim, false)
			rows := whole(r, BlockRows*768)
			for b.Loop() {
				finder.Nearest(nearest, &panel, rows, 768)
			}
			b.ReportMetric(float64(2*b.N*BlockRows*256*dim)/float64(b.Elapsed()), "GFLOPS")
		})
	}
}
