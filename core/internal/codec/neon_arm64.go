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
