package inverted

import (
	"hash/crc32"
	"math/bits"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Tokens are kept in a finite state transducer, in the format of Rust's fst crate. A token's value is the sum of
// the outputs along its path. A node's address is that of its last byte, and it is read backward from there.
const (
	fstVersion     = 3
	fstHeaderBytes = 16
	// fstLeaf is the address of the final node without transitions or output, which takes no bytes.
	fstLeaf = 0

	// A node's last byte starts with one of these. oneNext leads to the node just before it, without output.
	oneNext, oneAnywhere, manyFinal = 0xc0, 0x80, 0x40
	// The rest of that byte is the number of transitions, or a lone transition's place in commonInputs, from 1.
	// If it is zero, the byte before has the number or the input.
	stateBits    = 0x3f
	commonInputs = "te/oasripcnw.hlm-du012g=:bf3y5&_4v9678k%?xCDASFIBEjPTzRNM+LOqHG"
	// A node with more transitions than indexedAbove has a table from input to transition, since version 2.
	indexedAbove = 32
)

var errDamagedTokens = errs.New(errs.Corrupt, "corrupt file: its tokens are damaged")

type transition struct {
	input          byte
	output, target uint64
}

// ending says whether a token ends at a node, and what that adds to its value.
type ending struct {
	final  bool
	output uint64
}

type fst struct {
	nodes               []byte
	version, keys, root uint64
}

func fstChecksum(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
}

func openFST(data []byte) (*fst, error) {
	if len(data) < fstHeaderBytes+16 {
		return nil, errDamagedTokens
	}
	version := le.Uint64(data)
	if version == 0 || version > fstVersion {
		return nil, errs.New(errs.Unsupported, "version %d of the token format is unknown", version)
	}
	if version == fstVersion {
		checksum := le.Uint32(data[len(data)-4:])
		if data = data[:len(data)-4]; checksum != fstChecksum(data) {
			return nil, errDamagedTokens
		}
	}
	footer := data[len(data)-16:]
	return &fst{nodes: data[:len(data)-16], version: version, keys: le.Uint64(footer), root: le.Uint64(footer[8:])}, nil
}

// backward reads numbers that end at a place which moves toward the header. Damage makes it give zeros.
type backward struct {
	data    []byte
	at      int
	damaged bool
}

func (b *backward) number(size int) (value uint64) {
	if size > 8 || b.at-size < fstHeaderBytes {
		b.damaged = true
		return 0
	}
	for range size {
		b.at--
		value = value<<8 | uint64(b.data[b.at])
	}
	return value
}

// node appends a node's transitions, whose targets all have lower addresses.
func (f *fst) node(dst []transition, address uint64) (_ []transition, end ending, sound bool) {
	if address == fstLeaf || address >= uint64(len(f.nodes)) {
		return dst, ending{final: true}, address == fstLeaf
	}
	b, first := backward{data: f.nodes, at: int(address) + 1}, len(dst)
	if state := byte(b.number(1)); state&oneAnywhere != 0 {
		dst = append(dst, b.loneTransition(state))
	} else {
		dst, end = b.transitions(dst, state, f.version >= 2)
	}
	for i := first; i < len(dst); i++ {
		// So far a target is the distance back from the node's first byte.
		if back := dst[i].target; back != fstLeaf {
			dst[i].target = uint64(b.at) - back
		}
		if dst[i].target >= uint64(b.at) || (i > first && dst[i].input <= dst[i-1].input) {
			b.damaged = true
		}
	}
	return dst, end, !b.damaged
}

func (b *backward) loneTransition(state byte) (t transition) {
	if common := state & stateBits; common > 0 {
		t.input = commonInputs[common-1]
	} else {
		t.input = byte(b.number(1))
	}
	if t.target = 1; state&oneNext != oneNext {
		sizes := int(b.number(1))
		t.target = b.number(sizes >> 4)
		t.output = b.number(sizes & 15)
	}
	return t
}

func (b *backward) transitions(dst []transition, state byte, indexed bool) (_ []transition, end ending) {
	count := int(state & stateBits)
	if count == 0 {
		if count = int(b.number(1)); count == 1 {
			count = 256
		}
	}
	sizes := int(b.number(1))
	if indexed && count > indexedAbove {
		b.at -= 256
	}
	for range count {
		dst = append(dst, transition{input: byte(b.number(1))})
	}
	added := dst[len(dst)-count:]
	for i := range added {
		added[i].target = b.number(sizes >> 4)
	}
	for i := range added {
		added[i].output = b.number(sizes & 15)
	}
	if end.final = state&manyFinal != 0; end.final {
		end.output = b.number(sizes & 15)
	}
	return dst, end
}
