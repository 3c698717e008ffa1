package vector

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKernelsAgreeWithArithmeticAtEveryLength(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var a, b []byte
	var x, y []float32
	product, squares := 0, 0
	for range 100 {
		require.EqualValues(t, product, dot(x, y))
		require.EqualValues(t, squares, squaredL2(x, y))
		require.Equal(t, squares, squaredL2Bytes(a, b))
		i, j := r.IntN(256), r.IntN(256)
		a, b, x, y = append(a, byte(i)), append(b, byte(j)), append(x, float32(i)), append(y, float32(j))
		product, squares = product+i*j, squares+(i-j)*(i-j)
	}
}

func TestHalvesConvertExactly(t *testing.T) {
	for half, want := range map[uint16]float32{0: 0, 1: 0x1p-24, 0x83ff: -1023 * 0x1p-24, 0x0400: 0x1p-14, 0xc000: -2} {
		require.Equal(t, want, halfToFloat(half))
	}
}
