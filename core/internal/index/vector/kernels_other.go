//go:build !amd64

package vector

func dotPrefix(_, _ []float32) (sum float32, done int)       { return 0, 0 }
func squaredL2Prefix(_, _ []float32) (sum float32, done int) { return 0, 0 }
func squaredL2BytesPrefix(_, _ []byte) (sum, done int)       { return 0, 0 }
