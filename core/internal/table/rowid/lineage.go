// Package rowid reads and writes row lineage: the stable ids of a fragment's rows, and the versions that created and
// last updated them.
package rowid

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Lineage is the stable ids of one fragment's rows, and the versions that created and last updated them.
// It stays as compact as it is stored: rows are only ever visited as runs.
type Lineage struct {
	ids              []*pb.IdSegment
	created, updated []versionRun
	deleted          *roaring.Bitmap
}

type versionRun struct{ version, count uint64 }

// Load reads and checks the lineage of a fragment that has the given rows. deleted may be nil.
func Load(ctx context.Context, s *table.Snapshot, fragment *pb.Fragment, rows uint64, deleted *roaring.Bitmap) (*Lineage, error) {
	var encoded [3][]byte
	lineage := &Lineage{deleted: cmp.Or(deleted, roaring.New())}
	spills := spillReader{snapshot: s, fragment: fragment, rows: rows}
	defer spills.close()
	for i, each := range sequencesOf(fragment) {
		var err error
		switch {
		case each.external != nil:
			encoded[i], err = table.ReadRange(ctx, s.Table.Store, each.external.Path, each.external)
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
	for _, block := range l.ids {
		for each := range blockRuns(block) {
			for id := each.start; id < each.end(); id++ {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// HasIDs says whether a new fragment has stable row ids.
func HasIDs(fragment *pb.Fragment) bool {
	return fragment.RowIds != nil || fragment.SpilledRowIds != nil
}

// Check makes sure that a new fragment holds an id for each of its rows, and versions for all or none.
// It takes spilled sequences on trust.
func Check(fragment *pb.Fragment) error {
	lineage := new(Lineage)
	if fragment.SpilledRowIds != nil {
		lineage.ids = []*pb.IdSegment{rangeBlock(run{0, fragment.PhysicalRows})}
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
	if err = checkBlocks(l.ids, rows); err == nil && l.created == nil {
		l.created, err = decodeVersions(createdAt, rows, []versionRun{{1, rows}})
	}
	if err == nil && l.updated == nil {
		l.updated, err = decodeVersions(updatedAt, rows, l.created)
	}
	return err
}

// checkBlocks makes sure that some blocks hold one value for each row.
func checkBlocks(blocks []*pb.IdSegment, rows uint64) error {
	var total uint64
	for _, block := range blocks {
		length, err := blockLength(block)
		if err != nil {
			return err
		}
		total += min(length, math.MaxUint32+1)
	}
	return checkCount(total, rows)
}

func checkCount(values, rows uint64) error {
	if values != rows {
		return fmt.Errorf("%d values are given for %d rows", values, rows)
	}
	return nil
}

// decodeVersions takes one run at a time, since sorted rows can have one each.
func decodeVersions(data []byte, rows uint64, ifAbsent []versionRun) (runs []versionRun, _ error) {
	var one pb.RowVersionSequence
	var total uint64
	for len(data) > 0 {
		_, _, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil, protowire.ParseError(size)
		} else if err := proto.Unmarshal(data[:size], &one); err != nil {
			return nil, err
		}
		for _, stored := range one.Runs {
			length, err := blockLength(stored.Span)
			if err != nil {
				return nil, err
			}
			runs, total = append(runs, versionRun{stored.Version, length}), total+min(length, math.MaxUint32+1)
		}
		data = data[size:]
	}
	if runs == nil {
		return ifAbsent, nil
	}
	return runs, checkCount(total, rows)
}
