package inverted

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// A run is the postings of some consecutive documents, in 16-bit units. It has an entry for each of its tokens, by
// rising number: the number, a count, and that many occurrences. An occurrence is a document's place in the run
// and, if the index has them, a position. All but that place take two units.
type run struct {
	// span orders the runs as the rows are.
	span, docs int
	// columnsAt is where the scratch has the run's part of each column of the docs file, one after another.
	columnsAt, entriesAt int64
	// marks has some of the entries, the first among them, and then the end. It is nil for copied documents.
	marks []mark
}

type mark struct{ token, at uint32 }

const (
	maxRunDocs  = 1 << 16
	headerUnits = 4
	markUnits   = 1 << 10
	// usualDocWords sizes the buffers of a build that has few documents.
	usualDocWords = 64
	// maxDocWords keeps a run's units countable in 32 bits.
	maxDocWords = 1 << 29
)

func putWide(units []uint16, value uint32) { units[1], units[0] = uint16(value>>16), uint16(value) }

func wideAt(units []uint16) uint32 { return uint32(units[1])<<16 | uint32(units[0]) }

func (p *parameters) occurrenceUnits() uint32 {
	if p.WithPosition {
		return 3
	}
	return 1
}

// gatherer is one worker's documents, until they are sealed into a run.
type gatherer struct {
	*builder
	reader documentReader
	// One of these is nil.
	text *analysis.Analyzer
	json *analysis.JSONAnalyzer
	// pending is set while the gatherer holds the builder's lock. The remembered numbers are those of partition numbered.
	pending  *pendingPartition
	numbered uint64

	// words has each word's token, or Dropped. ends has where each document's words end.
	words, ends []uint32
	// These are the columns of the docs file.
	ids     []uint64
	lengths []uint32
	places  [][]uint32

	// next has for each token its count, and then where its next occurrence goes.
	next   []uint32
	counts []tokenCount
	units  []uint16
	packed []byte
}

func (b *builder) runWords() int { return b.pageBytes / 8 }

func (b *builder) newGatherer() *gatherer {
	g := &gatherer{builder: b, reader: documentReader{places: make([]uint32, b.depth)}, places: make([][]uint32, b.depth)}
	// The spare room takes the document that fills a run.
	g.words = make([]uint32, 0, min(b.runWords()*9/8, int(b.rows.LiveRows())*usualDocWords))
	number := func(token []byte) uint32 { return g.pending.number(token) }
	if cacheBytes := 2 * b.pageBytes; b.Documents == jsonDocuments {
		g.json = analysis.NewJSON(b.tokens, cacheBytes, number)
	} else {
		g.text = analysis.New(b.tokens, cacheBytes, number)
	}
	return g
}

func (g *gatherer) gatherSpan(ctx context.Context, w *parallel.Worker, span rowscan.Span, order int) error {
	defer g.leave()
	err := g.Rows.ScanSpan(ctx, w, span, func(chunk *rowscan.Chunk) error {
		for id, text := range g.reader.documents(chunk) {
			if err := g.add(id, text); err != nil {
				return err
			}
			if len(g.words) >= g.runWords() || len(g.ids) == maxRunDocs || g.pending.full.Load() {
				if err := g.endRun(ctx, order); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	})
	if err != nil || g.pending == nil {
		return err
	}
	return g.endRun(ctx, order)
}

func (g *gatherer) enter() {
	g.mu.RLock()
	if g.pending = g.open; g.numbered == g.pending.id {
		return
	}
	if g.numbered = g.pending.id; g.json != nil {
		g.json.Forget()
	} else {
		g.text.Forget()
	}
}

func (g *gatherer) leave() {
	if g.pending != nil {
		g.pending = nil
		g.mu.RUnlock()
	}
}

// add leaves out a row without tokens, but not an element, as stock Lance does.
func (g *gatherer) add(id uint64, text []byte) (err error) {
	if g.pending == nil {
		g.enter()
	}
	start, length := len(g.words), uint32(0)
	if g.json != nil {
		g.words, err = g.json.Append(g.words, text)
	} else {
		g.words = g.text.Append(g.words, text)
		err = g.text.Err
	}
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		err = segment.RefusingRows(err)
	}
	if err == nil && (len(g.words)-start > maxDocWords || g.pending.overflowed()) {
		err = errs.New(errs.Unsupported, "a document of more than %d words, or gigabytes of distinct ones, is not supported", maxDocWords)
	}
	if err != nil {
		return fmt.Errorf("the row with id %d: %w", id, err)
	}
	for _, token := range g.words[start:] {
		length += min(token, 1)
	}
	if length == 0 && g.depth == 0 {
		if g.words = g.words[:start]; g.text != nil && g.text.HasOwnPositions() {
			g.text.Positions = g.text.Positions[:start]
		}
		return nil
	}
	g.ends, g.ids, g.lengths = append(g.ends, uint32(len(g.words))), append(g.ids, id), append(g.lengths, length)
	for depth, place := range g.reader.places {
		g.places[depth] = append(g.places[depth], place)
	}
	return nil
}

func (g *gatherer) endRun(ctx context.Context, span int) error {
	err := g.seal(span)
	full := g.pending.full.Load()
	if g.leave(); err == nil && full {
		return g.cutIfFull(ctx)
	}
	if err == nil {
		err = ctx.Err()
	}
	return err
}

// seal hands the documents to the partition, and forgets them.
func (g *gatherer) seal(span int) (err error) {
	if len(g.ids) == 0 {
		return nil
	}
	r := run{span: span, docs: len(g.ids), marks: g.layOut()}
	g.scatter()
	g.packed = append(append(g.packed[:0], buf.Bytes(g.ids)...), buf.Bytes(g.lengths)...)
	for depth, places := range g.places {
		g.packed, g.places[depth] = append(g.packed, buf.Bytes(places)...), places[:0]
	}
	g.words, g.ends, g.ids, g.lengths = g.words[:0], g.ends[:0], g.ids[:0], g.lengths[:0]
	if r.columnsAt, err = g.pending.scratch.Put(g.packed); err != nil {
		return err
	}
	if r.entriesAt, err = g.pending.scratch.Put(buf.Bytes(g.units[:r.marks[len(r.marks)-1].at])); err != nil {
		return err
	}
	g.pending.add(r, g.counts)
	return nil
}

func resized[T any](slice []T, n int) []T { return slices.Grow(slice[:0], n)[:n] }

// layOut is the first half of a counting sort: it counts the tokens and writes their entries' headers.
func (g *gatherer) layOut() (marks []mark) {
	g.next, g.counts = resized(g.next, g.pending.size()+1), g.counts[:0]
	next, each := g.next, g.occurrenceUnits()
	clear(next)
	for _, token := range g.words {
		next[token]++
	}
	for i, count := range next[1:] {
		if count > 0 {
			g.counts = append(g.counts, tokenCount{uint32(i + 1), count})
		}
	}
	g.units = resized(g.units, headerUnits*len(g.counts)+int(each)*len(g.words))
	var at, nextMark uint32
	for _, c := range g.counts {
		if at >= nextMark {
			marks, nextMark = append(marks, mark{c.token, at}), at+markUnits
		}
		putWide(g.units[at:], c.token)
		putWide(g.units[at+2:], c.count)
		next[c.token], at = at+headerUnits, at+headerUnits+each*c.count
	}
	// Dropped words go after the end, which is faster than to test for them.
	next[analysis.Dropped] = at
	return append(marks, mark{math.MaxUint32, at})
}

func (g *gatherer) scatter() {
	next, units, start := g.next, g.units, uint32(0)
	step, positions := uint32(1), []uint32(nil)
	if g.text != nil {
		if positions, g.text.Positions = g.text.Positions, g.text.Positions[:0]; g.text.Tokenizer.SamePosition {
			step = 0
		}
	}
	for doc, end := range g.ends {
		words := g.words[start:end]
		if start = end; !g.WithPosition {
			for _, token := range words {
				at := next[token]
				units[at], next[token] = uint16(doc), at+1
			}
			continue
		}
		for i, token := range words {
			at := int(next[token])
			occurrence := units[at : at+3]
			occurrence[0], next[token] = uint16(doc), uint32(at+3)
			if len(positions) > 0 {
				putWide(occurrence[1:], positions[0])
				positions = positions[1:]
			} else {
				putWide(occurrence[1:], uint32(i)*step)
			}
		}
	}
}
