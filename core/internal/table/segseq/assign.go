package segseq

import (
	"context"
	"maps"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Reservations are the numbers that the tries at one commit have taken, by the index's name. A try that loses its
// version to an append leaves them to the next.
type Reservations map[string]*reservation

// reservation is some numbers for one index.
type reservation struct {
	// The numbers follow after, and were chosen when the ledger was at known.
	known, after uint64
	count        int
	isMarked     bool
	staleMarks   []string
}

// Note forgets the reservations after a transaction that may have given out or erased numbers.
func (r Reservations) Note(other *pb.Transaction) {
	switch other.Operation.(type) {
	case *pb.Transaction_Append, *pb.Transaction_Delete_, *pb.Transaction_Update_, *pb.Transaction_ReserveFragments_:
	default:
		clear(r)
	}
}

// Assign numbers some segments in order, and writes the marks for that. It returns the paths of the marks that are
// redundant once the commit has landed.
func (l *Ledger) Assign(ctx context.Context, to store.Store, reserved Reservations, segments []*pb.IndexMetadata) (staleMarks []string, _ error) {
	byName := map[string][]*pb.IndexMetadata{}
	for _, segment := range segments {
		byName[segment.Name] = append(byName[segment.Name], segment)
	}
	names := slices.Sorted(maps.Keys(byName))
	for _, name := range names {
		known, count := l.entry(name).Max, len(byName[name])
		if previous := reserved[name]; previous == nil || previous.known != known || previous.count != count {
			reserved[name] = &reservation{known: known, count: count}
		}
	}
	err := work.InParallel(ctx, len(names), work.SmallReads, func(ctx context.Context, i int) error {
		return reserved[names[i]].mark(ctx, to, names[i])
	})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		for i, segment := range byName[name] {
			l.record(segment, reserved[name].after+uint64(i)+1)
		}
		staleMarks = append(staleMarks, reserved[name].staleMarks...)
	}
	return staleMarks, nil
}

// mark chooses the numbers and writes their mark, unless an earlier try has.
func (r *reservation) mark(ctx context.Context, to store.Store, name string) error {
	if r.isMarked {
		return nil
	}
	marks, err := listMarks(ctx, to, name)
	if err != nil {
		return err
	}
	if r.after = max(r.known, highest(marks)); r.after > maxSegmentSeq-uint64(r.count) {
		return errs.New(errs.Refused, "the index %q has run out of segment numbers", name)
	}
	for _, mark := range marks {
		r.staleMarks = append(r.staleMarks, markPath(name, mark))
	}
	err = putMark(ctx, to, name, r.after+uint64(r.count))
	r.isMarked = err == nil
	return err
}
