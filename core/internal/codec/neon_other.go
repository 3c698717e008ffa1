//go:build !arm64

package codec

const useNEON = false

// These only let the calls behind useNEON compile.

func packRowNEON(*[rowBytes]byte, *rowPlacement)   {}
func unpackRowNEON(*[rowBytes]byte, *rowPlacement) {}
func unionNEON([]byte) uint64                      { return 0 }
func widenCodesNEON([]uint16, []byte, int) bool    { return false }

func expandCodesNEON([]byte, []uint16, *[wideCodes]uint64, *[wideCodes]uint8) {}
