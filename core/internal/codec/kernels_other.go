//go:build !amd64

package codec

const useAVX2 = false

// These only let the calls behind useAVX2 compile.
var (
	packAVX2, unpackAVX2         func(_, _ []byte, _ *[64]uint16, _, _ int)
	packBitsAVX2, unpackBitsAVX2 func(_, _ []byte)
	unionAVX2                    func([]byte) uint64
	equalBytesAVX2               func(_, _ []byte, _ int) int
	expandRunsAVX2               func(_, _, _ []byte, _ int) (int, int)
	widenCodesAVX2               func([]uint16, []byte, int) bool
	expandCodesAVX2              func([]byte, []uint16, *[wideCodes]uint64, *[wideCodes]uint8)
	separateStringsAVX2          func(_, _ []byte, _ []int, _ int)
	matchLanesAVX2               func(*uint16, []byte, *[lanes]int, *uint64) int
	writeCodesAVX2               func([]byte, *uint16, int, *[256][16]byte) int
	findMarksAVX2                func([]uint16, []byte)
	splitStringsAVX2             func(_, _ []byte, _ []uint16, _ []int, _ int) int
)
