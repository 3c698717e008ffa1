package rowid

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/permute"
)

// Shuffled is the lineage of rows that change their order. One goroutine at a time uses it.
type Shuffled struct {
	layout Layout
	// columns are in the order of sequencesOf.
	columns [3]*permute.Column
	worker  permute.Worker
	batch   batch.Batch
}

// Shuffle moves the lineage of some sources' live rows to their places. It lasts as long as the scratch.
func (l Layout) Shuffle(ctx context.Context, sources []*Lineage, places *permute.Places, scratch *extsort.Scratch, pageBytes int) (s *Shuffled, err error) {
	s = &Shuffled{layout: l}
	for i := range s.columns {
		if s.columns[i], err = permute.New(rowIDLeaf, places.Rows, places.Rows, scratch, pageBytes); err == nil {
			err = s.scatter(ctx, i, sources, places, pageBytes/16)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Shuffled) scatter(ctx context.Context, sequence int, sources []*Lineage, places *permute.Places, chunkRows int) error {
	var values []uint64
	var own []uint32
	done := 0
	flush := func() error {
		if err := cmp.Or(ctx.Err(), places.Get(done, buf.Resize(&own, len(values)))); err != nil {
			return err
		}
		s.batch.Reset(rowIDLeaf)
		s.batch.AppendFixed(buf.Bytes(values))
		done, values = done+len(values), values[:0]
		return s.columns[sequence].Add(&s.worker, &s.batch, own)
	}
	for _, source := range sources {
		deleted, offset := source.deleted.Iterator(), uint32(0)
		for value := range source.sequences()[sequence] {
			if offset++; deleted.HasNext() && deleted.PeekNext() == offset-1 {
				deleted.Next()
			} else if values = append(values, value); len(values) == chunkRows {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	if err := flush(); err != nil {
		return err
	}
	return s.columns[sequence].Finish(ctx, &s.worker)
}

// Inherit is that of a Layout.
func (s *Shuffled) Inherit(ctx context.Context, fragments []*pb.Fragment) error {
	var from uint64
	for _, fragment := range fragments {
		if err := s.encode(ctx, from, fragment); err != nil {
			return err
		}
		MarkSpilled(fragment)
		from += fragment.PhysicalRows
	}
	return nil
}

// Spill is that of a Layout.
func (s *Shuffled) Spill(ctx context.Context, from, rows uint64) ([]file.Numbers, error) {
	if !s.layout.spills {
		return nil, nil
	}
	own := &pb.Fragment{PhysicalRows: rows}
	if err := s.encode(ctx, from, own); err != nil {
		return nil, err
	}
	return s.layout.spilled(own, rows)
}

// sequenceWriter encodes values that come in any order.
type sequenceWriter interface {
	add(value uint64)
	finish() ([]byte, error)
}

// encode gives a fragment the sequences of the rows from a place on.
func (s *Shuffled) encode(ctx context.Context, from uint64, into *pb.Fragment) (err error) {
	for i, writer := range [...]sequenceWriter{new(looseIDs), new(looseVersions), new(looseVersions)} {
		for _, page := range s.columns[i].Pages(int(from), int(from+into.PhysicalRows)) {
			s.batch.Reset(rowIDLeaf)
			if err := s.columns[i].Read(ctx, &s.worker, page, &s.batch); err != nil {
				return err
			}
			for _, value := range buf.View[uint64](s.batch.Data) {
				writer.add(value)
			}
		}
		if *sequencesOf(into)[i].inline, err = writer.finish(); err != nil {
			return err
		}
	}
	return nil
}

// ownBlockRows is the number of ids from which a narrower form saves more than another block costs.
const ownBlockRows = 64

// looseIDs ends a block where the next run would make it wider: no longer a range, rising, or of 16-bit offsets.
type looseIDs struct {
	sequence pb.RowIdSequence
	current  run
	// block has count ids in [least, end).
	block             []run
	count, least, end uint64
	hasFallen         bool
}

func (w *looseIDs) add(id uint64) {
	if id != w.current.end() {
		w.endRun()
		w.current.start = id
	}
	w.current.count++
}

func (w *looseIDs) endRun() {
	next := w.current
	if w.current.count = 0; next.count == 0 {
		return
	}
	widens := offsetWidth(max(w.end, next.end())-min(w.least, next.start)) > offsetWidth(w.end-w.least)
	falls := next.start < w.end && !w.hasFallen
	isLong := next.count >= ownBlockRows && w.count < uint64(len(w.block))*ownBlockRows/2
	if w.count >= ownBlockRows && (widens || falls) || isLong && (w.hasFallen || falls || widens) || len(w.block) == maxPendingRuns {
		w.endBlock()
	}
	if len(w.block) == 0 {
		w.count, w.least, w.end, w.hasFallen = 0, next.start, next.start, false
	}
	w.block, w.count, w.hasFallen = append(w.block, next), w.count+next.count, w.hasFallen || next.start < w.end
	w.least, w.end = min(w.least, next.start), max(w.end, next.end())
}

func (w *looseIDs) endBlock() {
	if len(w.block) > 0 {
		w.sequence.Segments, w.block = append(w.sequence.Segments, encodeBlock(w.block)), w.block[:0]
	}
}

func (w *looseIDs) finish() ([]byte, error) {
	w.endRun()
	w.endBlock()
	return proto.Marshal(&w.sequence)
}

// looseVersions starts every span at zero, which takes the fewest bytes. Only its length counts.
type looseVersions struct {
	current versionRun
	// encoded has the runs that recur.
	encoded map[versionRun][]byte
	data    []byte
	err     error
}

func (w *looseVersions) add(version uint64) {
	if version != w.current.version {
		w.endRun()
	}
	w.current = versionRun{version, w.current.count + 1}
}

func (w *looseVersions) endRun() {
	if w.current.count == 0 {
		return
	}
	if w.encoded[w.current] == nil && w.err == nil {
		if w.encoded == nil || len(w.encoded) == maxPendingRuns {
			w.encoded = map[versionRun][]byte{}
		}
		// Messages that follow each other are read as one.
		one := &pb.RowVersionSequence_Run{Span: rangeBlock(run{0, w.current.count}), Version: w.current.version}
		w.encoded[w.current], w.err = proto.Marshal(&pb.RowVersionSequence{Runs: []*pb.RowVersionSequence_Run{one}})
	}
	w.data, w.current = append(w.data, w.encoded[w.current]...), versionRun{}
}

func (w *looseVersions) finish() ([]byte, error) {
	w.endRun()
	return w.data, w.err
}
