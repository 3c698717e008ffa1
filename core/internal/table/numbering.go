package table

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Numbered returns the snapshot's index section with every segment number and high-water mark that is known,
// also where another writer has dropped them from it.
func (s *Snapshot) Numbered(ctx context.Context) (*pb.IndexSection, error) {
	numbers, err := s.ledger(ctx)
	if err != nil || len(s.Indexes.GetSegments()) == 0 {
		return s.Indexes, err
	}
	// Marks belong to no version, so they say nothing of an old one.
	if listed, err := s.Table.list(ctx); err != nil {
		return nil, err
	} else if listed.latest == s.Version() {
		if err := numbers.raiseToMarks(ctx, s); err != nil {
			return nil, err
		}
	}
	return numbers.stamp(s.Indexes), nil
}

func (l *ledger) raiseToMarks(ctx context.Context, s *Snapshot) error {
	seen := map[string]bool{}
	for _, segment := range s.Indexes.GetSegments() {
		if seen[segment.Name] {
			continue
		}
		seen[segment.Name] = true
		marks, err := s.Table.marks(ctx, segment.Name)
		if err != nil {
			return err
		}
		if len(marks) > 0 {
			entry := l.entry(segment.Name)
			entry.Max = max(entry.Max, min(highest(marks), maxSegmentSeq))
		}
	}
	return nil
}

func (s *Snapshot) ledger(ctx context.Context) (*ledger, error) {
	stored, err := s.storedLedger()
	if err != nil {
		return nil, err
	}
	return stored.resolve(ctx, s)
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

// settleNumbers gives out numbers, and writes them to the marks, the index section and the ledger.
func (d *Draft) settleNumbers(ctx context.Context, transaction *pb.Transaction, grants map[string]*grant) error {
	numbers := d.numbers
	for _, entry := range numbers.Indexes {
		clear(entry.Segments)
	}
	for _, segment := range d.Indexes.Segments {
		if segment.SegmentSeq != nil {
			numbers.record(segment, *segment.SegmentSeq)
		}
	}
	if d.numbering {
		if err := d.assignNumbers(ctx, grants); err != nil {
			return err
		}
	}
	d.Indexes = numbers.stamp(d.Indexes)
	if proto.Size(d.Indexes) == 0 {
		d.Indexes = nil
	}
	d.Manifest.WriterFlags &^= flagSegmentSeq
	if numbers.Enforce && len(numbers.Indexes) > 0 {
		d.Manifest.WriterFlags |= flagSegmentSeq
	}
	return d.storeLedger(transaction)
}

func (d *Draft) assignNumbers(ctx context.Context, grants map[string]*grant) error {
	byName := map[string][]*pb.IndexMetadata{}
	// The manifest lists segments in the order of their commits. Their timestamps are not even in order within one.
	for _, segment := range append(d.unnumbered(), d.added...) {
		byName[segment.Name] = append(byName[segment.Name], segment)
	}
	names := slices.Sorted(maps.Keys(byName))
	for _, name := range names {
		known, count := d.numbers.entry(name).Max, len(byName[name])
		if earlier := grants[name]; earlier == nil || earlier.known != known || earlier.count != count {
			grants[name] = &grant{known: known, count: count}
		}
	}
	err := work.InParallel(ctx, len(names), work.SmallReads, func(ctx context.Context, i int) error {
		return d.Table.mark(ctx, names[i], grants[names[i]])
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		for i, segment := range byName[name] {
			d.numbers.record(segment, grants[name].after+uint64(i)+1)
		}
		d.staleMarks = append(d.staleMarks, grants[name].staleMarks...)
	}
	return nil
}

// mark chooses a grant's numbers and writes its mark, unless an earlier try has.
func (t *Table) mark(ctx context.Context, name string, g *grant) error {
	if g.isMarked {
		return nil
	}
	marks, err := t.marks(ctx, name)
	if err != nil {
		return err
	}
	if g.after = max(g.known, highest(marks)); g.after > maxSegmentSeq-uint64(g.count) {
		return errs.New(errs.Refused, "the index %q has run out of segment numbers", name)
	}
	for _, mark := range marks {
		g.staleMarks = append(g.staleMarks, markPath(name, mark))
	}
	err = t.putMark(ctx, name, g.after+uint64(g.count))
	g.isMarked = err == nil
	return err
}

func (d *Draft) storeLedger(transaction *pb.Transaction) error {
	metadata, entry := maps.Clone(d.Manifest.TableMetadata), &pb.Transaction_UpdateConfig_Entry{Key: ledgerKey}
	delete(metadata, ledgerKey)
	if d.numbers.Enforce || len(d.numbers.Indexes) > 0 {
		d.numbers.Version = d.Version() + 1
		text, err := json.Marshal(d.numbers)
		if err != nil {
			return errs.New(errs.Internal, "cannot encode the ledger: %w", err)
		}
		if metadata == nil {
			metadata = map[string]string{}
		}
		metadata[ledgerKey], entry.Value = string(text), new(string(text))
	}
	d.Manifest.TableMetadata = metadata
	if update := transaction.GetUpdateConfig(); update != nil {
		update.TableMetadata = &pb.Transaction_UpdateConfig_Updates{Entries: []*pb.Transaction_UpdateConfig_Entry{entry}}
	}
	return nil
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
		flagIsOwed := enforce && len(draft.numbers.Indexes) > 0 && draft.Manifest.WriterFlags&flagSegmentSeq == 0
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
		loadLedger: func(ctx context.Context, base *Snapshot) (*ledger, error) {
			_, err := base.storedLedger()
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

// recoverLedger starts from the newest version whose ledger is whole. What that lacks, the marks still bound.
func (s *Snapshot) recoverLedger(ctx context.Context) (*ledger, error) {
	listed, err := s.Table.list(ctx)
	if err != nil {
		return nil, err
	}
	whole := newLedger()
	for _, version := range slices.Backward(slices.Sorted(slices.Values(listed.versions))) {
		earlier, err := s.At(ctx, version)
		if err != nil && errs.KindOf(err) != errs.NotFound {
			return nil, err
		} else if err != nil {
			continue
		}
		if stored, err := earlier.storedLedger(); err == nil {
			whole = stored
			break
		}
	}
	recovered, err := whole.resolve(ctx, s)
	if err != nil {
		return nil, err
	}
	return recovered, recovered.raiseToMarks(ctx, s)
}
