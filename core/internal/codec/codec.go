// Package codec holds the compression kernels of the Lance file format: slices in, slices out.
//
// Values are little-endian and need no alignment. A function that appends may overwrite the spare
// capacity of its destination. Damaged input gives an errs.Corrupt error; a slice shorter than a
// function's documentation demands is a bug in the caller, and panics.
package codec

import "encoding/binary"

//go:generate go run -C gen . -pkg codec -out ../kernels_amd64.s -stubs ../kernels_amd64.go

func load64(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at : at+8]) }

func store64(b []byte, at int, word uint64) { binary.LittleEndian.PutUint64(b[at:at+8], word) }

// lowBits has the lowest n bits set, for n from 0 to 64.
func lowBits(n int) uint64 { return 1<<uint(n) - 1 }

// laneOnes has a 1 in each lane of a word, so a product with it repeats a value in every lane.
func laneOnes(laneBits int) uint64 {
	ones := uint64(1)
	for ; laneBits < 64; laneBits *= 2 {
		ones |= ones << uint(laneBits)
	}
	return ones
}

// checkValueSize guards the assembly, which takes any size that it does not know for 8.
func checkValueSize(size int) {
	if size != 1 && size != 2 && size != 4 && size != 8 {
		panic("codec: a value must have 1, 2, 4 or 8 bytes")
	}
}
