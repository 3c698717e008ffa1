package codec

// useNEON is a variable so that tests can run the portable code too.
var useNEON = true

// packRowNEON is one round of packPortable.
//
//go:noescape
func packRowNEON(values *[rowBytes]byte, p *rowPlacement)

// unpackRowNEON is one round of unpackPortable.
//
//go:noescape
func unpackRowNEON(values *[rowBytes]byte, p *rowPlacement)

// unionNEON returns the OR of the words in a multiple of 128 bytes.
//
//go:noescape
func unionNEON(values []byte) uint64

// widenCodesNEON fills wide, a multiple of 16, from codes[1:]. It fails at an unknown code or an escaped 255.
//
//go:noescape
func widenCodesNEON(wide []uint16, codes []byte, count int) (plain bool)

// expandCodesNEON writes each code's symbol, and replaces the code with where that starts.
//
//go:noescape
func expandCodesNEON(dst []byte, wide []uint16, symbols *[512]uint64, lengths *[512]uint8)
