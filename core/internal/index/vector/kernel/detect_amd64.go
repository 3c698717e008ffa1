package kernel

import "golang.org/x/sys/cpu"

var avx2 = &set{
	name: "AVX2", lanes: 8, byteLanes: 32, narrower: portable,
	dot: dotAVX2, squaredL2: squaredL2AVX2, squaredL2Bytes: squaredL2BytesAVX2, squaredL2BytesTo: squaredL2BytesToAVX2,
	subtract: subtractAVX2, multiply: multiplyAVX2, addDifference: addDifferenceAVX2,
	butterfly: butterflyAVX2, mixLanes: mixLanesAVX2, widenHalves: widenHalvesAVX2,
	quantize: quantizeAVX2, snap: snapAVX2, scoreTiles: scoreTilesAVX2, pickBest: pickBestAVX2,
}

var avx512 = &set{
	name: "AVX-512", lanes: 16, byteLanes: 64, narrower: avx2,
	dot: dotAVX512, squaredL2: squaredL2AVX512, squaredL2Bytes: squaredL2BytesAVX512, squaredL2BytesTo: squaredL2BytesToAVX512,
	subtract: subtractAVX512, multiply: multiplyAVX512, addDifference: addDifferenceAVX512,
	butterfly: butterflyAVX512, mixLanes: mixLanesAVX512, widenHalves: widenHalvesAVX512,
	quantize: quantizeAVX512, snap: snapAVX512, scoreTiles: scoreTilesAVX512, pickBest: pickBestAVX512,
}

// detect takes F16C for granted: it is older than AVX2 in every make of processor.
func detect() *set {
	switch has := &cpu.X86; {
	case !has.HasAVX2 || !has.HasFMA:
		return portable
	case has.HasAVX512F && has.HasAVX512BW && has.HasAVX512DQ:
		return avx512
	}
	return avx2
}
