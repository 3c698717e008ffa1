package inverted

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const (
	noToken = math.MaxUint32
	// maxTokenBytes bounds the depth of the walk, and so its stack.
	maxTokenBytes = 1 << 20
)

// tokenRenumbering copies a transducer path by path, which needs neither the tokens' text nor a sort.
type tokenRenumbering struct {
	ctx  context.Context
	from *fst
	to   *fstWriter
	ids  []uint32
	// open has the transitions of the nodes on the current path.
	open []transition

	nodes, seen, kept, keptBytes uint64
	err                          error
}

// renumberTokens gives each token the id that ids has for its old one, and drops those for which that is noToken.
// It also returns the total length of the rest.
func renumberTokens(ctx context.Context, stored []byte, ids []uint32) (result []byte, tokenBytes uint64, err error) {
	from, err := openFST(stored)
	if err != nil {
		return nil, 0, err
	}
	r := &tokenRenumbering{ctx: ctx, from: from, to: newFSTWriter(len(stored)), ids: ids}
	root, _ := r.copyNode(from.root, 0, 0)
	if r.err == nil && (from.keys != uint64(len(ids)) || r.seen != from.keys) {
		r.err = errDamagedTokens
	}
	return r.to.finish(r.kept, root), r.keptBytes, r.err
}

// copyNode copies the tokens under a node, which is reached with a value so far. It returns the new node and the
// lowest new id under it, which the way there must add up to, or noToken if none is left.
func (r *tokenRenumbering) copyNode(address, value uint64, depth int) (copied, lowest uint64) {
	first := len(r.open)
	end := r.readNode(address, depth)
	if lowest = noToken; end.final && r.err == nil {
		lowest = r.newID(value+end.output, depth)
	}
	end, last := ending{final: lowest != noToken, output: lowest}, first
	for i, stop := first, len(r.open); i < stop && r.err == nil; i++ {
		t := r.open[i]
		if t.target, t.output = r.copyNode(t.target, value+t.output, depth+1); t.output != noToken {
			r.open[last], last = t, last+1
		}
	}
	transitions := r.open[first:last]
	r.open = r.open[:first]
	return r.to.addLowered(transitions, end, depth == 0)
}

// readNode appends a node's transitions to open.
func (r *tokenRenumbering) readNode(address uint64, depth int) (end ending) {
	before, sound := len(r.open), false
	r.open, end, sound = r.from.node(r.open, address)
	// Without dead ends, the number of tokens bounds the walk.
	switch r.nodes++; {
	case !sound || (depth > 0 && !end.final && len(r.open) == before):
		r.err = errDamagedTokens
	case depth > maxTokenBytes:
		r.err = errs.New(errs.Unsupported, "a token of more than %d bytes is not supported", maxTokenBytes)
	case r.nodes%(1<<16) == 0:
		r.err = r.ctx.Err()
	}
	return end
}

func (r *tokenRenumbering) newID(old uint64, length int) uint64 {
	if r.seen++; max(old, r.seen-1) >= uint64(len(r.ids)) {
		r.err = errDamagedTokens
		return noToken
	}
	if r.ids[old] != noToken {
		r.kept, r.keptBytes = r.kept+1, r.keptBytes+uint64(length)
	}
	return uint64(r.ids[old])
}

// eachToken passes each token of a transducer, with its id, which must be below count.
func eachToken(ctx context.Context, stored []byte, count int, use func(token []byte, id int)) error {
	from, err := openFST(stored)
	if err != nil {
		return err
	}
	r := &tokenRenumbering{ctx: ctx, from: from}
	var token []byte
	var walk func(address, value uint64)
	walk = func(address, value uint64) {
		first := len(r.open)
		if end := r.readNode(address, len(token)); end.final && r.err == nil {
			if r.seen++; max(value+end.output, r.seen-1) >= uint64(count) {
				r.err = errDamagedTokens
				return
			}
			use(token, int(value+end.output))
		}
		for i, stop := first, len(r.open); i < stop && r.err == nil; i++ {
			t := r.open[i]
			token = append(token, t.input)
			walk(t.target, value+t.output)
			token = token[:len(token)-1]
		}
		r.open = r.open[:first]
	}
	if walk(from.root, 0); r.err == nil && (from.keys != uint64(count) || r.seen != from.keys) {
		return errDamagedTokens
	}
	return r.err
}

// eachToken passes on the tokens of a partition that has the given number.
func (p *partition) eachToken(ctx context.Context, count int, use func(token []byte, id int)) error {
	stored, err := readOnlyValue(ctx, p.tokens, fstColumn)
	if err != nil {
		return err
	}
	if err := eachToken(ctx, stored, count, use); err != nil {
		return errs.New(errs.KindOf(err), "%s: %w", p.tokens.Name, err)
	}
	return nil
}
