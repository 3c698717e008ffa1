package inverted

import (
	"cmp"
	"context"
	"math"
	"sort"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// merger brings the occurrences of some tokens together from all runs, and encodes them. A thread keeps one.
type merger struct {
	*partitionWriter
	file *invertWriter
	out  *postingWriter

	units []uint16
	// owners and positions have each occurrence, token after token. next has where each token's next one goes.
	owners, positions, next []uint32
	frequencies             []uint32
	// unread has, for each copied partition, its tokens from the next on. copiedWords is one token's blocks.
	unread      [][]copiedToken
	copiedWords []uint32
}

func (m *merger) merge(ctx context.Context, tokens tokenRange) error {
	m.next = m.next[:0]
	total, firstDoc := 0, 0
	for _, count := range m.occurrences[tokens.from:tokens.to] {
		m.next, total = append(m.next, uint32(total)), total+int(count)
	}
	// A token on its own may be of any size, and can be encoded run by run.
	alone := len(m.next) == 1
	if m.seekCopied(tokens.from); alone {
		if err := m.addCopied(tokens.from); err != nil {
			return err
		}
	}
	for i := range m.runs {
		if m.runs[i].marks == nil {
			firstDoc += m.runs[i].docs
			continue
		}
		if err := cmp.Or(ctx.Err(), m.read(&m.runs[i], tokens)); err != nil {
			return err
		}
		if alone {
			total = len(m.units)
		}
		if m.owners = resized(m.owners, max(total, m.runWords())); m.WithPosition {
			m.positions = resized(m.positions, len(m.owners))
		}
		if m.collect(tokens, uint32(firstDoc)); alone {
			m.encode(0, m.next[0])
			m.next[0] = 0
		}
		firstDoc += m.runs[i].docs
	}
	start := uint32(0)
	for i, end := range m.next {
		if err := m.addCopied(tokens.from + uint32(i)); err != nil {
			return err
		}
		m.encode(start, end)
		m.file.endToken(m.out, int(tokens.from)+i-1)
		start = end
	}
	return nil
}

func (m *merger) seekCopied(token uint32) {
	m.unread = m.unread[:0]
	for _, tokens := range m.copied {
		m.unread = append(m.unread, tokens[sort.Search(len(tokens), func(i int) bool { return tokens[i].token >= token }):])
	}
}

// addCopied passes on, once, the postings that merge inputs have for a token. Their documents come before all others.
func (m *merger) addCopied(token uint32) error {
	for i, tokens := range m.unread {
		if len(tokens) == 0 || tokens[0].token != token {
			continue
		}
		m.copiedWords, m.unread[i] = resized(m.copiedWords, tokens[0].words), tokens[1:]
		if err := m.scratch.Get(buf.Bytes(m.copiedWords), tokens[0].at); err != nil {
			return err
		}
		for rest := m.copiedWords; len(rest) > 0; {
			docs, positions, block := rest[0], rest[1], rest[2:]
			m.out.add(block[:docs], block[docs:][:docs], block[2*docs:][:positions])
			rest = block[2*docs+positions:]
		}
	}
	return nil
}

// read loads some whole entries of a run, among which are all that it has for the tokens.
func (m *merger) read(r *run, tokens tokenRange) error {
	first := max(0, sort.Search(len(r.marks), func(i int) bool { return r.marks[i].token > tokens.from })-1)
	last := sort.Search(len(r.marks), func(i int) bool { return r.marks[i].token >= tokens.to })
	from, to := r.marks[first].at, r.marks[last].at
	m.units = resized(m.units, int(to-from))
	return m.scratch.Get(buf.Bytes(m.units), r.entriesAt+2*int64(from))
}

func (m *merger) collect(tokens tokenRange, firstDoc uint32) {
	each := m.occurrenceUnits()
	for units := m.units; len(units) > 0; {
		token, count := wideAt(units), wideAt(units[2:])
		occurrences := units[headerUnits:][:each*count]
		if units = units[headerUnits+len(occurrences):]; token < tokens.from || token >= tokens.to {
			continue
		}
		at := m.next[token-tokens.from]
		m.next[token-tokens.from] += count
		owners := m.owners[at:][:count]
		if !m.WithPosition {
			for i, doc := range occurrences[:len(owners)] {
				owners[i] = firstDoc + uint32(doc)
			}
			continue
		}
		positions := m.positions[at:][:count]
		for i := range owners {
			occurrence := occurrences[3*i : 3*i+3]
			owners[i], positions[i] = firstDoc+uint32(occurrence[0]), wideAt(occurrence[1:])
		}
	}
}

// encode passes on some occurrences of one token. Its loops do not branch on whether a document repeats.
func (m *merger) encode(from, to uint32) {
	owners := m.owners[from:to]
	var positions []uint32
	if m.WithPosition {
		positions = m.positions[from:to]
		previousDoc, previous := uint32(math.MaxUint32), uint32(0)
		for i, doc := range owners {
			position := positions[i]
			positions[i] = position - previous&(min(doc^previousDoc, 1)-1)
			previousDoc, previous = doc, position
		}
	}
	m.frequencies = resized(m.frequencies, len(owners))
	ends, docs, previous := m.frequencies, 0, uint32(math.MaxUint32)
	for i, doc := range owners {
		docs += int(min(doc^previous, 1))
		owners[docs-1], ends[docs-1], previous = doc, uint32(i+1), doc
	}
	frequencies := toGaps(ends[:docs], 0)
	m.out.add(owners[:docs], frequencies, positions)
}
