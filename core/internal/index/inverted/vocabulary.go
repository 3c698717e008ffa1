package inverted

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
)

// vocabulary numbers a partition's tokens from 1, as they come. Any number of workers may use it.
type vocabulary struct {
	// shards are by a token's first byte, so that workers seldom meet, and each can be sorted on its own.
	shards [256]shard
	count  atomic.Uint32
	// heldBytes is about what the tokens take, up to the end of the partition's writing.
	heldBytes atomic.Int64
}

const (
	heldPerToken = 48
	heldPerByte  = 3
)

var tokenSeed = maphash.MakeSeed()

type shard struct {
	mu sync.Mutex
	// text has the tokens end to end. buckets is a hash table, in which zero is free, of a token's 32-bit hash
	// above one more than its place in tokens.
	text    []byte
	tokens  []storedToken
	buckets []uint64
}

// storedToken's end fits since a partition's text is bounded, and so is one token.
type storedToken struct{ end, number uint32 }

func (v *vocabulary) size() int { return int(v.count.Load()) }

func (s *shard) at(place uint32) []byte {
	if place == 0 {
		return s.text[:s.tokens[0].end]
	}
	return s.text[s.tokens[place-1].end:s.tokens[place].end]
}

func (v *vocabulary) intern(token []byte) (number uint32, isNew bool) {
	s, hash := &v.shards[0], maphash.Bytes(tokenSeed, token)>>32
	if len(token) > 0 {
		s = &v.shards[token[0]]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if 4*len(s.tokens) >= 3*len(s.buckets) {
		s.grow()
	}
	for at := hash; ; at++ {
		bucket := &s.buckets[at&uint64(len(s.buckets)-1)]
		if *bucket == 0 {
			number, s.text = v.count.Add(1), append(s.text, token...)
			s.tokens = append(s.tokens, storedToken{uint32(len(s.text)), number})
			*bucket = hash<<32 | uint64(len(s.tokens))
			v.heldBytes.Add(heldPerToken + heldPerByte*int64(len(token)))
			return number, true
		}
		if place := uint32(*bucket) - 1; *bucket>>32 == hash && bytes.Equal(s.at(place), token) {
			return s.tokens[place].number, false
		}
	}
}

func (s *shard) grow() {
	old := s.buckets
	s.buckets = make([]uint64, max(16, 2*len(old)))
	mask := uint64(len(s.buckets) - 1)
	for _, bucket := range old {
		if bucket == 0 {
			continue
		}
		at := bucket >> 32
		for s.buckets[at&mask] != 0 {
			at++
		}
		s.buckets[at&mask] = bucket
	}
}

// sort ends the shard's use as a hash table: the buckets become the tokens in order, each as its place below the
// four bytes after its first.
func (s *shard) sort() {
	s.buckets = s.buckets[:len(s.tokens)]
	for place := range s.buckets {
		var start [5]byte
		copy(start[:], s.at(uint32(place)))
		s.buckets[place] = uint64(binary.BigEndian.Uint32(start[1:]))<<32 | uint64(place)
	}
	slices.SortFunc(s.buckets, func(a, b uint64) int {
		if a>>32 != b>>32 {
			return cmp.Compare(a, b)
		}
		return bytes.Compare(s.at(uint32(a)), s.at(uint32(b)))
	})
}

// transducer maps each token to one less than its number, once all shards are sorted. It also returns their length.
func (v *vocabulary) transducer(ctx context.Context) (fst []byte, tokenBytes uint64, err error) {
	for i := range v.shards {
		tokenBytes += uint64(len(v.shards[i].text))
	}
	path := fstPath{to: newFSTWriter(int(tokenBytes) + 4*v.size()), nodes: make([]openNode, 1)}
	for i := range v.shards {
		s := &v.shards[i]
		for n, bucket := range s.buckets {
			if n%(1<<14) == 0 && ctx.Err() != nil {
				return nil, 0, ctx.Err()
			}
			path.add(s.at(uint32(bucket)), s.tokens[uint32(bucket)].number-1)
		}
	}
	return path.finish(v.size()), tokenBytes, nil
}

// fstPath takes tokens in order. It holds the nodes along the latest, which later ones may still add to.
type fstPath struct {
	to          *fstWriter
	latest      []byte
	nodes       []openNode
	transitions []transition
}

type openNode struct {
	// first is where the node's transitions start. They have whole ids as outputs.
	first int
	end   ending
}

func (p *fstPath) add(token []byte, id uint32) {
	shared := 0
	for shared < len(p.latest) && shared < len(token) && p.latest[shared] == token[shared] {
		shared++
	}
	p.closeBeyond(shared)
	for range token[shared:] {
		p.nodes = append(p.nodes, openNode{first: len(p.transitions)})
	}
	p.latest, p.nodes[len(token)].end = token, ending{final: true, output: uint64(id)}
}

func (p *fstPath) closeBeyond(depth int) {
	for at := len(p.nodes) - 1; at > depth; at-- {
		node := p.nodes[at]
		target, lowest := p.to.addLowered(p.transitions[node.first:], node.end, false)
		p.transitions = append(p.transitions[:node.first], transition{p.latest[at-1], lowest, target})
	}
	p.nodes = p.nodes[:depth+1]
}

func (p *fstPath) finish(tokens int) []byte {
	p.closeBeyond(0)
	root, _ := p.to.addLowered(p.transitions, p.nodes[0].end, true)
	return p.to.finish(uint64(tokens), root)
}
