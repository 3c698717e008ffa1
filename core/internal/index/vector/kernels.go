package vector

// The kernels take vectors of equal length. The processor's own code does the longest prefix that it can.

func dot(a, b []float32) float32 {
	sum, done := dotPrefix(a, b)
	for i := done; i < len(a); i++ {
		sum += a[i] * b[i]
	}
	return sum
}

func squaredL2(a, b []float32) float32 {
	sum, done := squaredL2Prefix(a, b)
	for i := done; i < len(a); i++ {
		sum += (a[i] - b[i]) * (a[i] - b[i])
	}
	return sum
}

func squaredL2Bytes(a, b []byte) int {
	sum, done := squaredL2BytesPrefix(a, b)
	for i := done; i < len(a); i++ {
		difference := int(a[i]) - int(b[i])
		sum += difference * difference
	}
	return sum
}
