package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// Lineage is the stable ids of one fragment's rows, and the versions that created and last updated them.
// It stays as compact as it is stored: rows are only ever visited as runs.
type Lineage struct {
	ids              []*pb.IdSegment
	created, updated []versionRun
	deleted          *roaring.Bitmap
}

type versionRun struct{ version, count uint64 }

// Lineage loads and checks the lineage of a fragment that has the given rows. deleted may be nil.
func (s *Snapshot) Lineage(ctx context.Context, fragment *pb.Fragment, rows uint64, deleted *roaring.Bitmap) (*Lineage, error) {
	var encoded [3][]byte
	lineage := &Lineage{deleted: cmp.Or(deleted, roaring.New())}
	spills := spillReader{snapshot: s, fragment: fragment, rows: rows}
	defer spills.close()
	for i, each := range sequencesOf(fragment) {
		var err error
		switch {
		case each.external != nil:
			encoded[i], err = readRange(ctx, s.Table.Store, each.external.Path, each.external)
		case *each.spilled == nil:
			encoded[i] = *each.inline
		case each.leaf == rowIDLeaf:
			lineage.ids, err = spills.ids(ctx)
		case each.leaf == createdAtLeaf:
			lineage.created, err = spills.versions(ctx, each.leaf)
		default:
			lineage.updated, err = spills.versions(ctx, each.leaf)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the row ids of fragment %d: %w", fragment.Id, err)
		}
	}
	if err := lineage.decodeRest(encoded[0], encoded[1], encoded[2], rows); err != nil {
		return nil, errs.New(errs.Corrupt, "the row ids or row versions of fragment %d are corrupt: %w", fragment.Id, err)
	}
	return lineage, nil
}

// IDs lists the id of each row, deleted ones too.
func (l *Lineage) IDs(rows uint64) []uint64 {
	return slices.AppendSeq(make([]uint64, 0, rows), l.eachID)
}

func (l *Lineage) eachID(yield func(uint64) bool) {
	for _, segment := range l.ids {
		for each := range segmentRuns(segment) {
			for id := each.start; id < each.end(); id++ {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// HasRowIDs says whether a new fragment has stable row ids.
func HasRowIDs(fragment *pb.Fragment) bool {
	return fragment.RowIds != nil || fragment.SpilledRowIds != nil
}

// CheckLineage makes sure that a new fragment holds an id for each of its rows, and versions for all or none.
// It takes spilled sequences on trust.
func CheckLineage(fragment *pb.Fragment) error {
	lineage := new(Lineage)
	if fragment.SpilledRowIds != nil {
		lineage.ids = []*pb.IdSegment{rangeSegment(run{0, fragment.PhysicalRows})}
	}
	if err := lineage.decodeRest(fragment.RowIds, fragment.CreatedAt, fragment.UpdatedAt, fragment.PhysicalRows); err != nil {
		return errs.New(errs.Corrupt, "its row ids or row versions are corrupt: %w", err)
	}
	return nil
}

func decodeLineage(rowIDs, createdAt, updatedAt []byte, rows uint64) (*Lineage, error) {
	lineage := &Lineage{deleted: roaring.New()}
	return lineage, lineage.decodeRest(rowIDs, createdAt, updatedAt, rows)
}

// decodeRest fills in the sequences that the lineage does not have yet.
func (l *Lineage) decodeRest(rowIDs, createdAt, updatedAt []byte, rows uint64) (err error) {
	if l.ids == nil {
		ids := new(pb.RowIdSequence)
		if err := proto.Unmarshal(rowIDs, ids); err != nil {
			return err
		}
		l.ids = ids.Segments
	}
	if _, err = segmentLengths(l.ids, rows); err == nil && l.created == nil {
		l.created, err = decodeVersions(createdAt, rows, []versionRun{{1, rows}})
	}
	if err == nil && l.updated == nil {
		l.updated, err = decodeVersions(updatedAt, rows, l.created)
	}
	return err
}

// segmentLengths checks that some segments hold one value for each row.
func segmentLengths(segments []*pb.IdSegment, rows uint64) ([]uint64, error) {
	lengths, total := make([]uint64, len(segments)), uint64(0)
	for i, segment := range segments {
		length, err := segmentLength(segment)
		if err != nil {
			return nil, err
		}
		lengths[i], total = length, total+min(length, math.MaxUint32+1)
	}
	if total != rows {
		return nil, fmt.Errorf("%d values are given for %d rows", total, rows)
	}
	return lengths, nil
}

func decodeVersions(data []byte, rows uint64, ifAbsent []versionRun) ([]versionRun, error) {
	sequence := new(pb.RowVersionSequence)
	if err := proto.Unmarshal(data, sequence); err != nil || len(sequence.Runs) == 0 {
		return ifAbsent, err
	}
	spans := make([]*pb.IdSegment, len(sequence.Runs))
	for i, stored := range sequence.Runs {
		spans[i] = stored.Span
	}
	lengths, err := segmentLengths(spans, rows)
	runs := make([]versionRun, len(lengths))
	for i, length := range lengths {
		runs[i] = versionRun{sequence.Runs[i].Version, length}
	}
	return runs, err
}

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
func (l LineageLayout) Inherit(mapping rowmap.Mapping, sources []*Lineage, fragments []*pb.Fragment) error {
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
				sequence.Runs = append(sequence.Runs, &pb.RowVersionSequence_Run{Span: rangeSegment(run{first, taken}), Version: each.version})
			}
		}
	}
}

// maxPendingRuns bounds the memory that one segment takes while it is built.
const maxPendingRuns = 1 << 16

// rangeBytes is about what a segment that is a plain range takes in a manifest.
const rangeBytes = 16

type idWriter struct {
	cursor    rowmap.Cursor
	ranges    bool
	sequences []pb.RowIdSequence
	// pending is the next segment of the fragment pendingFor.
	pending    []run
	pendingFor int
}

// copyLive keeps the sources' segments apart, unless they join into a plain range. A segment that bridged
// the ids of other fragments would cost every reader a sort.
func (w *idWriter) copyLive(segments []*pb.IdSegment, deleted *roaring.Bitmap) {
	doomed, offset := deleted.Iterator(), uint64(0)
	for _, segment := range segments {
		for ids := range segmentRuns(segment) {
			end := offset + ids.count
			for doomed.HasNext() && uint64(doomed.PeekNext()) < end {
				live := uint64(doomed.Next()) - offset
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
	segment := encodeSegment(runs)
	if !w.ranges || rangeBytes*len(runs) >= len(segment.GetWithBitmap().GetBitmap()) {
		sequence.Segments = append(sequence.Segments, segment)
		return
	}
	for _, each := range runs {
		sequence.Segments = append(sequence.Segments, rangeSegment(each))
	}
}
