package fm

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

var le = binary.LittleEndian

// tree is a wavelet tree in the shape of a Huffman code. The root is first, and each node is before its children.
type tree []node

// node has a bit for each symbol that reaches it, which says to which child that goes on.
type node struct {
	children [2]child
	words    []uint64
	length   int
}

// child is a node's number or a symbol.
type child struct {
	isSymbol bool
	value    uint32
}

// newTree has no bits yet. It is empty without symbols, and needs two otherwise.
func newTree(counts *[256]int) (t tree) {
	type weighted struct {
		child
		weight int
	}
	var pending []weighted
	total := 0
	for _, count := range counts {
		total += count
	}
	for symbol, count := range counts {
		if count > 0 {
			// The floor keeps every code within 32 bits.
			pending = append(pending, weighted{child{true, uint32(symbol)}, max(count, total>>18)})
		}
	}
	for t = make(tree, max(0, len(pending)-1)); len(pending) > 1; pending = pending[1:] {
		slices.SortStableFunc(pending, func(a, b weighted) int { return a.weight - b.weight })
		id := len(pending) - 2
		t[id].children = [2]child{pending[0].child, pending[1].child}
		pending[1] = weighted{child{false, uint32(id)}, pending[0].weight + pending[1].weight}
	}
	return t
}

// walk passes each symbol under a child to visit, with its code and the nodes above it.
func (t tree) walk(at child, code uint32, above []uint32, visit func(symbol byte, code uint32, above []uint32)) {
	if at.isSymbol {
		visit(byte(at.value), code, above)
		return
	}
	for bit, next := range t[at.value].children {
		t.walk(next, code<<1|uint32(bit), append(above, at.value), visit)
	}
}

// encode fills the bits. It overwrites the symbols and the spare room, each of which has one more byte of capacity.
func (t tree) encode(symbols, spare []byte, counts *[256]int) {
	if len(t) > 0 {
		t.encodeNode(0, symbols, spare, counts)
	}
}

func (t tree) encodeNode(id uint32, symbols, spare []byte, counts *[256]int) {
	var sides [256]uint8
	n, zeros := &t[id], len(symbols)
	t.walk(n.children[1], 0, nil, func(symbol byte, _ uint32, _ []uint32) { sides[symbol], zeros = 1, zeros-counts[symbol] })
	n.length, n.words = len(symbols), make([]uint64, 0, (len(symbols)+63)/64)
	// Each symbol is written to both sides, and stays on one.
	left, right := 0, 0
	for block := range slices.Chunk(symbols, 64) {
		var word uint64
		for i, symbol := range block {
			side := sides[symbol]
			symbols[left], spare[right] = symbol, symbol
			word, left, right = word|uint64(side)<<(i&63), left+1-int(side), right+int(side)
		}
		n.words = append(n.words, word)
	}
	copy(symbols[zeros:], spare[:right])
	for bit, part := range [][]byte{symbols[:zeros], symbols[zeros:]} {
		if next := n.children[bit]; !next.isSymbol {
			t.encodeNode(next.value, part, spare, counts)
		}
	}
}

// decode fills symbols from a node, with spare room of the same length. It is false if the bits do not fit.
func (t tree) decode(id uint32, symbols, spare []byte) bool {
	n, zeros := &t[id], len(symbols)
	if len(n.words) != (len(symbols)+63)/64 || len(symbols)%64 != 0 && n.words[len(n.words)-1]>>(len(symbols)%64) != 0 {
		return false
	}
	for _, word := range n.words {
		zeros -= bits.OnesCount64(word)
	}
	for bit, part := range [][]byte{spare[:zeros], spare[zeros:]} {
		if next := n.children[bit]; next.isSymbol {
			for i := range part {
				part[i] = byte(next.value)
			}
		} else if !t.decode(next.value, part, symbols[:len(part)]) {
			return false
		}
	}
	left, right := 0, zeros
	for i := range symbols {
		side := int(n.words[i>>6] >> (i & 63) & 1)
		symbols[i] = spare[left+(right-left)&-side]
		left, right = left+1-side, right+side
	}
	return true
}

func (t tree) topology() []byte {
	stored := le.AppendUint32(nil, uint32(len(t)))
	for _, n := range t {
		for _, next := range n.children {
			stored = le.AppendUint32(append(stored, map[bool]byte{true: 1}[next.isSymbol]), next.value)
		}
	}
	return stored
}

// parseTopology returns nil for anything but a tree.
func parseTopology(stored []byte) tree {
	const nodeBytes = 10
	if len(stored) < 4 || le.Uint32(stored) > 255 || len(stored) != 4+nodeBytes*int(le.Uint32(stored)) {
		return nil
	}
	t, hasParent := make(tree, le.Uint32(stored)), map[uint32]bool{}
	for id := range t {
		for bit := range 2 {
			entry := stored[4+nodeBytes*id+nodeBytes/2*bit:]
			next := child{entry[0] != 0, le.Uint32(entry[1:])}
			if t[id].children[bit] = next; next.isSymbol {
				continue
			} else if int(next.value) <= id || int(next.value) >= len(t) || hasParent[next.value] {
				return nil
			}
			hasParent[next.value] = true
		}
	}
	return t
}

// codes has for each symbol its code, the length of that twice, and the nodes above it.
func (t tree) codes() []byte {
	all := slices.Repeat([][]byte{make([]byte, 7)}, 256)
	if len(t) > 0 {
		t.walk(child{}, 0, nil, func(symbol byte, code uint32, above []uint32) {
			entry := append(le.AppendUint32(nil, code), byte(len(above)))
			all[symbol] = append(le.AppendUint16(entry, uint16(len(above))), buf.Bytes(above)...)
		})
	}
	return slices.Concat(all...)
}
