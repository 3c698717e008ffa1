package kernel

import "math"

var portable = &set{
	name: "portable", lanes: 1, byteLanes: 1,
	dot: dot, squaredL2: squaredL2, squaredL2Bytes: squaredL2Bytes,
	subtract: subtract, multiply: multiply, addDifference: addDifference,
	butterfly: butterfly, mixLanes: func([]float32) {}, widenHalves: widenHalves,
	quantize: quantize, snap: snap, scoreTiles: scoreTiles, pickBest: pickBest,
}

func dot(a, b []float32) (sum float32) {
	for i, value := range a {
		sum += value * b[i]
	}
	return sum
}

func squaredL2(a, b []float32) (sum float32) {
	for i, value := range a {
		sum += (value - b[i]) * (value - b[i])
	}
	return sum
}

func squaredL2Bytes(a, b []byte) (sum uint32) {
	for i, value := range a {
		difference := int32(value) - int32(b[i])
		sum += uint32(difference * difference)
	}
	return sum
}

func subtract(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func multiply(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func addDifference(dst, a, b []float32) {
	for i := range dst {
		dst[i] += a[i] - b[i]
	}
}

func butterfly(v []float32, half int) {
	for ; len(v) > 0; v = v[2*half:] {
		for i, upper := range v[half : 2*half] {
			v[i], v[half+i] = v[i]+upper, v[i]-upper
		}
	}
}

func widenHalves(dst []float32, src []uint16) {
	for i, half := range src {
		// Scaling rebiases the exponent, and makes subnormal halves normal.
		magnitude := math.Float32bits(math.Float32frombits(uint32(half&0x7fff)<<13) * 0x1p112)
		if half&0x7c00 == 0x7c00 {
			magnitude |= 0xff << 23
		}
		dst[i] = math.Float32frombits(magnitude | uint32(half>>15)<<31)
	}
}

func step(value, low, scale, top float32) int32 {
	if scaled := (value - low) * scale; scaled > 0 {
		return int32(min(scaled, top))
	}
	return 0
}

func quantize(dst []byte, src []float32, low, scale, top float32) {
	for i, value := range src {
		dst[i] = byte(step(value, low, scale, top))
	}
}

func snap(dst, src []float32, low, scale, top, middle float32) {
	for i, value := range src {
		dst[i] = float32(step(value, low, scale, top)) - middle
	}
}

// scoreTiles scores rows, which start stride apart, against some groups of a panel. For each row, leaders has
// a register of each lane's lowest score so far, and then one of the numbers of the centroids that got them.
func scoreTiles(leaders, rows, groups []float32, stride, dim int) {
	for row := 0; 2*row < len(leaders); row += 3 {
		a, b, c := rows[row*stride:][:dim], rows[(row+1)*stride:][:dim], rows[(row+2)*stride:][:dim]
		for group := groups; len(group) > 0; group = group[2*(dim+2):] {
			a0, a1 := group[0], group[1]
			b0, b1, c0, c1 := a0, a1, a0, a1
			for i := range a {
				first, second := group[2*i+2], group[2*i+3]
				a0, b0, c0 = a0-a[i]*first, b0-b[i]*first, c0-c[i]*first
				a1, b1, c1 = a1-a[i]*second, b1-b[i]*second, c1-c[i]*second
			}
			for i, score := range [...]float32{a0, a1, b0, b1, c0, c1} {
				if leader := leaders[2*row+i&^1:]; score < leader[0] {
					leader[0], leader[1] = score, group[2*(dim+1)+i&1]
				}
			}
		}
	}
}

func pickBest(nearest []uint32, leaders []float32) {
	for i := range nearest {
		nearest[i] = math.Float32bits(leaders[2*i+1])
	}
}
