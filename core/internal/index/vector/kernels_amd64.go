package vector

import "golang.org/x/sys/cpu"

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

const (
	// lanes is how many elements the assembly takes at a time.
	lanes = 16
	// maxSummedBytes is how many squares of bytes fit 32 bits.
	maxSummedBytes = 1 << 16
)

func dotPrefix(a, b []float32) (sum float32, done int) {
	if done = len(a) &^ (lanes - 1); done == 0 || !useAVX2 {
		return 0, 0
	}
	return dotAVX2(&a[0], &b[:done][0], done), done
}

func squaredL2Prefix(a, b []float32) (sum float32, done int) {
	if done = len(a) &^ (lanes - 1); done == 0 || !useAVX2 {
		return 0, 0
	}
	return squaredL2AVX2(&a[0], &b[:done][0], done), done
}

func squaredL2BytesPrefix(a, b []byte) (sum, done int) {
	if done = min(len(a), maxSummedBytes) &^ (lanes - 1); done == 0 || !useAVX2 {
		return 0, 0
	}
	return int(squaredL2BytesAVX2(&a[0], &b[:done][0], done)), done
}

//go:noescape
func dotAVX2(a, b *float32, n int) float32

//go:noescape
func squaredL2AVX2(a, b *float32, n int) float32

//go:noescape
func squaredL2BytesAVX2(a, b *byte, n int) uint32
