package table

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table/segseq"
)

// Numbered returns the snapshot's index section with every segment number and high-water mark that is known,
// also where another writer has dropped them from it.
func (s *Snapshot) Numbered(ctx context.Context) (*pb.IndexSection, error) {
	numbers, err := s.ledger(ctx)
	if err != nil || len(s.Indexes.GetSegments()) == 0 {
		return s.Indexes, err
	}
	// Marks belong to no version, so they say nothing of an old one.
	if listed, err := s.Table.list(ctx, onlyLatest); err != nil {
		return nil, err
	} else if listed.latest == s.Version() {
		if err := numbers.RaiseToMarks(ctx, s.Table.Store, s.Indexes.GetSegments()); err != nil {
			return nil, err
		}
	}
	return numbers.Stamp(s.Indexes), nil
}

func (s *Snapshot) ledger(ctx context.Context) (*segseq.Ledger, error) {
	stored, err := segseq.Read(s.Manifest)
	if err != nil {
		return nil, err
	}
	return s.resolve(ctx, stored)
}

// FragmentLimit returns an id above those of all fragments that a segment's files name, if the ledger has one.
func (s *Snapshot) FragmentLimit(segment *pb.IndexMetadata) (limit uint64, isKnown bool) {
	stored, err := segseq.Read(s.Manifest)
	if err != nil {
		return 0, false
	}
	return stored.FragmentLimit(segment)
}

// resolve brings a ledger that was written for the snapshot, or for an ancestor, up to the snapshot's own segments.
func (s *Snapshot) resolve(ctx context.Context, stored *segseq.Ledger) (*segseq.Ledger, error) {
	return stored.Resolve(s.Manifest, s.Indexes, func(after uint64, visit func(*pb.Transaction)) error {
		_, err := s.Table.History(ctx, after, func(_ uint64, transaction *pb.Transaction) error {
			visit(transaction)
			return nil
		})
		return err
	})
}

// unnumbered lists the segments of the base version that have no number.
func (d *Draft) unnumbered() []*pb.IndexMetadata {
	return slices.DeleteFunc(slices.Clone(d.Indexes.Segments), func(segment *pb.IndexMetadata) bool {
		return segment.SegmentSeq != nil || IsSystemIndex(segment.Name) || slices.Contains(d.added, segment)
	})
}

// Backfill has the commit number the segments that have no number, and change nothing else. It returns how many
// there are, and no transaction if there are none.
func (d *Draft) Backfill() (int, *pb.Transaction) {
	count := len(d.unnumbered())
	if count == 0 {
		return 0, nil
	}
	d.numbering = true
	return count, ledgerUpdate()
}

// ledgerUpdate is the transaction of a commit that changes only numbers. No other writer conflicts with it.
func ledgerUpdate() *pb.Transaction {
	return &pb.Transaction{Operation: &pb.Transaction_UpdateConfig_{UpdateConfig: new(pb.Transaction_UpdateConfig)}}
}

// writeNumbers gives out numbers, and writes them to the marks, the index section and the ledger.
func (d *Draft) writeNumbers(ctx context.Context, transaction *pb.Transaction, reserved segseq.Reservations) (err error) {
	if d.numbers.Retain(d.Indexes.Segments); d.numbering {
		// The manifest lists segments in the order of their commits. Their timestamps are not even in order within one.
		if d.staleMarks, err = d.numbers.Assign(ctx, d.Table.Store, reserved, append(d.unnumbered(), d.added...)); err != nil {
			return err
		}
	}
	if d.Indexes = d.numbers.Stamp(d.Indexes); proto.Size(d.Indexes) == 0 {
		d.Indexes = nil
	}
	d.numbers.NoteFragmentLimits(d.nextFragmentID())
	return d.numbers.Write(d.Manifest, transaction)
}

// BackfillSegmentSeq numbers the segments that have no number, and says how many there were.
func (t *Table) BackfillSegmentSeq(ctx context.Context) (committed *Snapshot, count int, err error) {
	committed, err = t.Commit(ctx, Change{Apply: func(_ context.Context, draft *Draft) (transaction *pb.Transaction, _ error) {
		count, transaction = draft.Backfill()
		return transaction, nil
	}})
	return committed, count, err
}

// EnforceSegmentSeq stores the choice of whether the table carries the writer flag.
func (t *Table) EnforceSegmentSeq(ctx context.Context, enforce bool) (*Snapshot, error) {
	return t.Commit(ctx, Change{Apply: func(_ context.Context, draft *Draft) (*pb.Transaction, error) {
		// Some old writers clear the flag and leave the choice.
		flagIsOwed := draft.numbers.NeedsFlag() && draft.Manifest.WriterFlags&flagSegmentSeq == 0
		if draft.numbers.Enforce == enforce && !flagIsOwed {
			return nil, nil
		}
		draft.numbers.Enforce = enforce
		return ledgerUpdate(), nil
	}})
}

// RepairSegmentSeq rebuilds a damaged ledger, and says whether it was damaged.
func (t *Table) RepairSegmentSeq(ctx context.Context) (committed *Snapshot, damaged bool, err error) {
	committed, err = t.Commit(ctx, Change{
		loadLedger: func(ctx context.Context, base *Snapshot) (*segseq.Ledger, error) {
			_, err := segseq.Read(base.Manifest)
			if damaged = err != nil && errs.KindOf(err) == errs.Corrupt; damaged {
				return base.recoverLedger(ctx)
			}
			return base.ledger(ctx)
		},
		Apply: func(context.Context, *Draft) (*pb.Transaction, error) {
			if !damaged {
				return nil, nil
			}
			return ledgerUpdate(), nil
		},
	})
	return committed, damaged, err
}

// recoverLedger starts from the newest version whose ledger is sound. What that lacks, the marks still bound.
func (s *Snapshot) recoverLedger(ctx context.Context) (*segseq.Ledger, error) {
	listed, err := s.Table.list(ctx, allVersions)
	if err != nil {
		return nil, err
	}
	sound := segseq.New()
	for _, version := range slices.Backward(slices.Sorted(slices.Values(listed.versions))) {
		older, err := s.At(ctx, version)
		if err != nil && errs.KindOf(err) != errs.NotFound {
			return nil, err
		} else if err != nil {
			continue
		}
		if stored, err := segseq.Read(older.Manifest); err == nil {
			sound = stored
			break
		}
	}
	recovered, err := s.resolve(ctx, sound)
	if err != nil {
		return nil, err
	}
	return recovered, recovered.RaiseToMarks(ctx, s.Table.Store, s.Indexes.GetSegments())
}

// RemappedFrom returns the segment that a version's transaction remapped into the given one, or nothing.
func (s *Snapshot) RemappedFrom(ctx context.Context, version uint64, segment string) (string, error) {
	transaction, err := s.Table.readTransaction(ctx, s.naming.path(version))
	for _, remap := range transaction.GetRewrite().GetRewrittenIndexes() {
		if SegmentID(remap.NewId) == segment {
			return SegmentID(remap.OldId), err
		}
	}
	return "", err
}

// RecordNumbers commits a version whose ledger has every number, so that none rests on an older transaction.
func (t *Table) RecordNumbers(ctx context.Context) error {
	_, err := t.Commit(ctx, Change{Apply: func(context.Context, *Draft) (*pb.Transaction, error) { return ledgerUpdate(), nil }})
	return err
}
