package inverted

import (
	"bytes"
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
	// records has each token's number, length and bytes. buckets is a hash table, in which zero is free, of a token's
	// 32-bit hash above the place of its bytes.
	records []byte
	buckets []uint64
	count   int
}

const recordHeaderBytes = 8

func (v *vocabulary) size() int { return int(v.count.Load()) }

// overflowed reports whether a place may have outgrown 32 bits, which only a huge document can cause.
func (v *vocabulary) overflowed() bool { return v.heldBytes.Load() >= heldPerByte<<32 }

func (s *shard) token(bucket uint64) []byte {
	return s.records[uint32(bucket):][:le.Uint32(s.records[uint32(bucket)-4:])]
}

func (s *shard) number(bucket uint64) uint32 {
	return le.Uint32(s.records[uint32(bucket)-recordHeaderBytes:])
}

func (v *vocabulary) intern(token []byte) (number uint32, isNew bool) {
	s, hash := &v.shards[0], maphash.Bytes(tokenSeed, token)>>32
	if len(token) > 0 {
		s = &v.shards[token[0]]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if 4*s.count >= 3*len(s.buckets) {
		s.grow()
	}
	for at := hash; ; at++ {
		bucket := &s.buckets[at&uint64(len(s.buckets)-1)]
		if *bucket == 0 {
			number, s.count = v.count.Add(1), s.count+1
			s.records = le.AppendUint32(le.AppendUint32(s.records, number), uint32(len(token)))
			*bucket, s.records = hash<<32|uint64(len(s.records)), append(s.records, token...)
			v.heldBytes.Add(heldPerToken + heldPerByte*int64(len(token)))
			return number, true
		}
		if *bucket>>32 == hash && bytes.Equal(s.token(*bucket), token) {
			return s.number(*bucket), false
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

// sort ends the shard's use as a hash table: the buckets become the tokens in order.
func (s *shard) sort() {
	s.buckets = slices.DeleteFunc(s.buckets, func(bucket uint64) bool { return bucket == 0 })
	s.sortFrom(s.buckets, 1)
}

// sortFrom takes tokens that agree before a depth. It puts their next four bytes in place of the hash, so that most
// comparisons need not look the tokens up.
func (s *shard) sortFrom(buckets []uint64, depth int) {
	const fewTokens, deepest = 8, 64
	if len(buckets) <= fewTokens || depth > deepest {
		slices.SortFunc(buckets, func(a, b uint64) int { return bytes.Compare(s.token(a), s.token(b)) })
		return
	}
	for i, bucket := range buckets {
		var next [4]byte
		token := s.token(bucket)
		copy(next[:], token[min(depth, len(token)):])
		buckets[i] = uint64(binary.BigEndian.Uint32(next[:]))<<32 | uint64(uint32(bucket))
	}
	slices.Sort(buckets)
	for len(buckets) > 0 {
		n := 1
		for n < len(buckets) && buckets[n]>>32 == buckets[0]>>32 {
			n++
		}
		if n > 1 {
			s.sortFrom(buckets[:n], depth+4)
		}
		buckets = buckets[n:]
	}
}

// transducer maps each token to one less than its number, once all shards are sorted. It also returns their length.
func (v *vocabulary) transducer(ctx context.Context) (fst []byte, tokenBytes uint64, err error) {
	for i := range v.shards {
		tokenBytes += uint64(len(v.shards[i].records) - recordHeaderBytes*v.shards[i].count)
	}
	path := fstPath{to: newFSTWriter(int(tokenBytes) + 4*v.size()), nodes: make([]openNode, 1)}
	for i := range v.shards {
		s := &v.shards[i]
		for n, bucket := range s.buckets {
			if n%(1<<14) == 0 && ctx.Err() != nil {
				return nil, 0, ctx.Err()
			}
			path.add(s.token(bucket), s.number(bucket)-1)
		}
	}
	return path.finish(v.size()), tokenBytes, nil
}
