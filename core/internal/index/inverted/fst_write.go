package inverted

import (
	"math/bits"
	"slices"
	"strings"
)

// fstWriter takes nodes after those that they lead to. It shares equal ones, as far as it remembers them.
type fstWriter struct {
	fst
	recent  []writtenNode
	scratch []transition
}

type writtenNode struct{ hash, address uint64 }

func newFSTWriter(sizeHint int) *fstWriter {
	header := le.AppendUint64(le.AppendUint64(make([]byte, 0, sizeHint), fstVersion), 0)
	return &fstWriter{fst: fst{nodes: header, version: fstVersion}, recent: make([]writtenNode, 1<<min(17, bits.Len(uint(sizeHint))))}
}

// addLowered takes a node whose outputs are whole ids, and lowers them by the lowest, which it returns for the way
// there to add up to. Nothing leads to the root. Any other node without tokens is left out, and gives noToken.
func (w *fstWriter) addLowered(transitions []transition, end ending, isRoot bool) (address, lowest uint64) {
	if lowest = noToken; end.final {
		lowest = end.output
	}
	for _, t := range transitions {
		lowest = min(lowest, t.output)
	}
	if isRoot {
		lowest = 0
	} else if lowest == noToken {
		return 0, noToken
	}
	for i := range transitions {
		transitions[i].output -= lowest
	}
	if end.output -= lowest; !end.final {
		end.output = 0
	}
	return w.add(transitions, end), lowest
}

// add returns the address of a node.
func (w *fstWriter) add(transitions []transition, end ending) uint64 {
	if len(transitions) == 0 && end == (ending{final: true}) {
		return fstLeaf
	}
	const mixer = 0x9e3779b97f4a7c15
	hash := end.output
	if end.final {
		hash = ^hash
	}
	for _, t := range transitions {
		hash = bits.RotateLeft64((hash^t.target<<8^uint64(t.input)^t.output<<36)*mixer, 32)
	}
	known := &w.recent[hash&uint64(len(w.recent)-1)]
	if known.hash == hash && known.address != fstLeaf {
		var knownEnd ending
		if w.scratch, knownEnd, _ = w.node(w.scratch[:0], known.address); knownEnd == end && slices.Equal(w.scratch, transitions) {
			return known.address
		}
	}
	if len(transitions) == 1 && !end.final {
		w.addLone(transitions[0])
	} else {
		w.addMany(transitions, end)
	}
	*known = writtenNode{hash, uint64(len(w.nodes) - 1)}
	return known.address
}

func byteSize(value uint64) int { return (bits.Len64(value) + 7) / 8 }

func (w *fstWriter) put(value uint64, size int) {
	w.nodes = le.AppendUint64(w.nodes, value)[:len(w.nodes)+size]
}

// distanceBack is how a node that starts at start names a target.
func distanceBack(start int, target uint64) uint64 {
	if target == fstLeaf {
		return fstLeaf
	}
	return uint64(start) - target
}

func (w *fstWriter) addLone(t transition) {
	state, back := byte(oneNext), distanceBack(len(w.nodes), t.target)
	if back != 1 || t.output != 0 {
		state = oneAnywhere
		w.put(t.output, byteSize(t.output))
		w.put(back, byteSize(back|1))
		w.nodes = append(w.nodes, byte(byteSize(back|1)<<4|byteSize(t.output)))
	}
	common := strings.IndexByte(commonInputs, t.input) + 1
	if common == 0 {
		w.nodes = append(w.nodes, t.input)
	}
	w.nodes = append(w.nodes, state|byte(common))
}

func (w *fstWriter) addMany(transitions []transition, end ending) {
	start, state, outputs, backs := len(w.nodes), byte(0), end.output, uint64(0)
	for _, t := range transitions {
		outputs, backs = outputs|t.output, backs|distanceBack(start, t.target)|1
	}
	if end.final {
		state = manyFinal
		w.put(end.output, byteSize(outputs))
	}
	for _, t := range slices.Backward(transitions) {
		w.put(t.output, byteSize(outputs))
	}
	for _, t := range slices.Backward(transitions) {
		w.put(distanceBack(start, t.target), byteSize(backs))
	}
	for _, t := range slices.Backward(transitions) {
		w.nodes = append(w.nodes, t.input)
	}
	if len(transitions) > indexedAbove {
		index := slices.Repeat([]byte{255}, 256)
		for i, t := range transitions {
			index[t.input] = byte(i)
		}
		w.nodes = append(w.nodes, index...)
	}
	w.nodes = append(w.nodes, byte(byteSize(backs)<<4|byteSize(outputs)))
	switch count := len(transitions); {
	case count == 256:
		w.nodes = append(w.nodes, 1, state)
	case count == 0 || count > stateBits:
		w.nodes = append(w.nodes, byte(count), state)
	default:
		w.nodes = append(w.nodes, state|byte(count))
	}
}

// finish returns the whole transducer. The root is the node that was added last.
func (w *fstWriter) finish(keys, root uint64) []byte {
	data := le.AppendUint64(le.AppendUint64(w.nodes, keys), root)
	return le.AppendUint32(data, fstChecksum(data))
}
