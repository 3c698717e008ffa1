package rowid

import (
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// inOrder refuses a mapping that reorders rows, since sequences are copied as runs, from first to last.
func inOrder(mapping rowmap.Mapping) (*rowmap.Ranked, error) {
	ranked, keepsOrder := mapping.Ranked()
	if !keepsOrder {
		return nil, errs.New(errs.Unsupported, "stable row ids cannot follow a rewrite that changes the order of the rows")
	}
	return ranked, nil
}

// Inherit gives the outputs of a mapping the lineage of its sources' rows.
// A sequence that a fragment's file has as a column stays out of the fragment.
func (l Layout) Inherit(mapping rowmap.Mapping, sources []*Lineage, fragments []*pb.Fragment) error {
	ranked, err := inOrder(mapping)
	if err != nil {
		return err
	}
	ids := idWriter{cursor: ranked.Cursor(), ranges: l.ranges, sequences: make([]pb.RowIdSequence, len(fragments))}
	created, updated := newVersionWriter(ranked), newVersionWriter(ranked)
	for i, source := range ranked.Sources() {
		ids.copyLive(sources[i].ids, source.Deleted)
		created.copyLive(sources[i].created, source.Deleted)
		updated.copyLive(sources[i].updated, source.Deleted)
	}
	for i, fragment := range fragments {
		var failures [3]error
		fragment.RowIds, failures[0] = proto.Marshal(&ids.sequences[i])
		fragment.CreatedAt, failures[1] = proto.Marshal(&created.sequences[i])
		fragment.UpdatedAt, failures[2] = proto.Marshal(&updated.sequences[i])
		if err := errors.Join(failures[:]...); err != nil {
			return errs.New(errs.Internal, "cannot encode row ids: %w", err)
		}
		MarkSpilled(fragment)
	}
	return nil
}

type versionWriter struct {
	cursor    rowmap.Cursor
	sequences []pb.RowVersionSequence
}

func newVersionWriter(ranked *rowmap.Ranked) *versionWriter {
	return &versionWriter{ranked.Cursor(), make([]pb.RowVersionSequence, len(ranked.OutputRows()))}
}

func (w *versionWriter) copyLive(runs []versionRun, deleted *roaring.Bitmap) {
	var offset uint64
	for _, each := range runs {
		live := each.count - deleted.CardinalityInRange(offset, offset+each.count)
		offset += each.count
		for live > 0 {
			fragment, first, taken := w.cursor.Take(live)
			live -= taken
			sequence := &w.sequences[fragment]
			if last := len(sequence.Runs) - 1; last >= 0 && sequence.Runs[last].Version == each.version {
				sequence.Runs[last].Span.GetRange().End = first + taken
			} else {
				sequence.Runs = append(sequence.Runs, &pb.RowVersionSequence_Run{Span: rangeBlock(run{first, taken}), Version: each.version})
			}
		}
	}
}

// maxPendingRuns bounds the memory that one block takes while it is built.
const maxPendingRuns = 1 << 16

// rangeBytes is about what a block that is a plain range takes in a manifest.
const rangeBytes = 16

type idWriter struct {
	cursor    rowmap.Cursor
	ranges    bool
	sequences []pb.RowIdSequence
	// pending is the next block of the fragment pendingFor.
	pending    []run
	pendingFor int
}

// copyLive keeps the sources' blocks apart, unless they join into a plain range. A block that bridged
// the ids of other fragments would cost every reader a sort.
func (w *idWriter) copyLive(blocks []*pb.IdSegment, deleted *roaring.Bitmap) {
	dropped, offset := deleted.Iterator(), uint64(0)
	for _, block := range blocks {
		for ids := range blockRuns(block) {
			end := offset + ids.count
			for dropped.HasNext() && uint64(dropped.PeekNext()) < end {
				live := uint64(dropped.Next()) - offset
				w.add(run{ids.start, live})
				ids, offset = run{ids.start + live + 1, ids.count - live - 1}, offset+live+1
			}
			w.add(ids)
			offset = end
		}
		w.flush()
	}
}

func (w *idWriter) add(ids run) {
	for ids.count > 0 {
		fragment, _, taken := w.cursor.Take(ids.count)
		if fragment != w.pendingFor || len(w.pending) == maxPendingRuns {
			w.flush()
			w.pendingFor = fragment
		}
		if last := len(w.pending) - 1; last >= 0 && w.pending[last].end() == ids.start {
			w.pending[last].count += taken
		} else {
			w.pending = append(w.pending, run{ids.start, taken})
		}
		ids = run{ids.start + taken, ids.count - taken}
	}
}

func (w *idWriter) flush() {
	if len(w.pending) == 0 {
		return
	}
	sequence, runs := &w.sequences[w.pendingFor], w.pending
	w.pending = w.pending[:0]
	if last := len(sequence.Segments) - 1; last >= 0 && len(runs) == 1 {
		if previous := sequence.Segments[last].GetRange(); previous != nil && previous.End == runs[0].start {
			previous.End = runs[0].end()
			return
		}
	}
	block := encodeBlock(runs)
	if !w.ranges || rangeBytes*len(runs) >= len(block.GetWithBitmap().GetBitmap()) {
		sequence.Segments = append(sequence.Segments, block)
		return
	}
	for _, each := range runs {
		sequence.Segments = append(sequence.Segments, rangeBlock(each))
	}
}
