package kernel

import "math"

var neon = &set{
	name: "NEON", lanes: 4, byteLanes: 16, narrower: portable,
	dot: dotNEON, squaredL2: squaredL2NEON, squaredL2Bytes: squaredL2BytesNEON,
	subtract: subtractNEON, multiply: multiplyNEON, addDifference: addDifferenceNEON,
	butterfly: butterfly, mixLanes: mixFourLanes, widenHalves: widenHalves,
	quantize: quantize, snap: snap, scoreTiles: scoreTilesNEON, pickBest: pickBestOfFour,
}

// detect needs no check: every arm64 processor has NEON.
func detect() *set { return neon }

func mixFourLanes(v []float32) {
	butterfly(v, 1)
	butterfly(v, 2)
}

func pickBestOfFour(nearest []uint32, leaders []float32) {
	for i := range nearest {
		row := leaders[8*i:][:8]
		lowest, number := row[0], math.Float32bits(row[4])
		for lane := 1; lane < 4; lane++ {
			if own := math.Float32bits(row[4+lane]); row[lane] < lowest || row[lane] == lowest && own < number {
				lowest, number = row[lane], own
			}
		}
		nearest[i] = number
	}
}

func prefetchRows(picks []uint32, rows []byte, stride, bytes int) {
	for _, row := range picks {
		if start := int(row) * stride; start+bytes <= len(rows) {
			prefetch(rows[start : start+bytes])
		}
	}
}

//go:noescape
func dotNEON(a, b []float32) float32

//go:noescape
func squaredL2NEON(a, b []float32) float32

//go:noescape
func squaredL2BytesNEON(a, b []byte) uint32

//go:noescape
func subtractNEON(dst, a, b []float32)

//go:noescape
func multiplyNEON(dst, a, b []float32)

//go:noescape
func addDifferenceNEON(dst, a, b []float32)

//go:noescape
func scoreTilesNEON(leaders, rows, groups []float32, stride, dim int)

//go:noescape
func prefetch(data []byte)
