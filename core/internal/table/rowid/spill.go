package rowid

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// A sequence that is too large for the manifest is spilled: it is a hidden column of one of the fragment's files.
var (
	rowIDLeaf     = file.NumberLeaf(-3, "_rowid")
	createdAtLeaf = file.NumberLeaf(-4, "_row_created_at_version")
	updatedAtLeaf = file.NumberLeaf(-5, "_row_last_updated_at_version")
)

// sequence is the places where a fragment may keep one of its three sequences.
type sequence struct {
	leaf     *batch.Leaf
	inline   *[]byte
	external *pb.FileRange
	spilled  **pb.Fragment_Spilled
}

func sequencesOf(f *pb.Fragment) [3]sequence {
	return [...]sequence{
		{rowIDLeaf, &f.RowIds, f.ExternalRowIds, &f.SpilledRowIds},
		{createdAtLeaf, &f.CreatedAt, f.ExternalCreatedAt, &f.SpilledCreatedAt},
		{updatedAtLeaf, &f.UpdatedAt, f.ExternalUpdatedAt, &f.SpilledUpdatedAt},
	}
}

// IsSpilledField says whether a field id in a fragment's files is that of one of its spilled sequences.
func IsSpilledField(fragment *pb.Fragment, id int32) bool {
	for _, each := range sequencesOf(fragment) {
		if each.leaf.Field.Id == id {
			return *each.spilled != nil
		}
	}
	return false
}

// HoldsLineage says whether one of a fragment's files has any of its spilled sequences.
func HoldsLineage(fragment *pb.Fragment, data *pb.DataFile) bool {
	return slices.ContainsFunc(data.Fields, func(id int32) bool { return id < 0 && IsSpilledField(fragment, id) })
}

// MarkSpilled takes out of a new fragment the sequences that its one file has as columns.
func MarkSpilled(fragment *pb.Fragment) {
	for _, each := range sequencesOf(fragment) {
		if len(fragment.Files) > 0 && slices.Contains(fragment.Files[0].Fields, each.leaf.Field.Id) {
			*each.inline, *each.spilled = nil, new(pb.Fragment_Spilled)
		}
	}
}

// spillReader reads the spilled sequences of one fragment, which are usually in one file.
type spillReader struct {
	snapshot *table.Snapshot
	fragment *pb.Fragment
	rows     uint64
	entry    *pb.DataFile
	open     *file.File
}

func (r *spillReader) close() {
	if r.open != nil {
		r.open.Close()
	}
}

func (r *spillReader) read(ctx context.Context, leaf *batch.Leaf, use func([]uint64) error) error {
	holds := func(data *pb.DataFile) bool { return slices.Contains(data.Fields, leaf.Field.Id) }
	at := slices.IndexFunc(r.fragment.Files, holds)
	if at < 0 || slices.ContainsFunc(r.fragment.Files[at+1:], holds) || len(r.fragment.Files[at].Fields) != len(r.fragment.Files[at].Columns) {
		return errs.New(errs.Corrupt, "the manifest does not give the column %s one place in its files", leaf.Field.Name)
	}
	data := r.fragment.Files[at]
	if data != r.entry {
		r.close()
		from, path, err := r.snapshot.LocateData(data)
		if err != nil {
			return err
		}
		if r.open, err = file.OpenMetadata(ctx, from, path, int64(data.Size)); err != nil {
			return err
		}
		r.entry = data
	}
	return r.open.ReadNumbers(ctx, leaf, int(data.Columns[slices.Index(data.Fields, leaf.Field.Id)]), r.rows, use)
}

// longRise is the number of close, rising ids that are worth a block of their own.
const longRise = 256

func (r *spillReader) ids(ctx context.Context) (blocks []*pb.IdSegment, _ error) {
	var pending []run
	var rising int
	err := r.read(ctx, rowIDLeaf, func(ids []uint64) error {
		for _, id := range ids {
			if id == math.MaxUint64 {
				return errs.New(errs.Corrupt, "%s has the row id %d", r.open.Name, id)
			}
			if last := len(pending) - 1; last >= 0 {
				next := pending[last].end()
				if rising++; id == next {
					pending[last].count++
					continue
				}
				jumps := id < next || id-next > longRise
				if jumps && rising >= longRise || len(pending) == maxPendingRuns {
					blocks, pending = append(blocks, encodeBlock(pending)), pending[:0]
				}
				if jumps {
					rising = 0
				}
			}
			pending = append(pending, run{id, 1})
		}
		return nil
	})
	if len(pending) > 0 {
		blocks = append(blocks, encodeBlock(pending))
	}
	return blocks, err
}

func (r *spillReader) versions(ctx context.Context, leaf *batch.Leaf) (runs []versionRun, _ error) {
	err := r.read(ctx, leaf, func(versions []uint64) error {
		for _, version := range versions {
			if len(runs) == 0 || runs[len(runs)-1].version != version {
				runs = append(runs, versionRun{version: version})
			}
			runs[len(runs)-1].count++
		}
		return nil
	})
	return runs, err
}

// Spill returns the hidden columns for a new file. from and rows place it among all the rows that a mapping outputs.
func (l Layout) Spill(mapping rowmap.Mapping, sources []*Lineage, from, rows uint64) ([]file.Numbers, error) {
	if !l.spills {
		return nil, nil
	}
	ranked, err := inOrder(mapping)
	if err != nil {
		return nil, err
	}
	first, window := ranked.Window(from, rows)
	own := new(pb.Fragment)
	if err := l.Inherit(window, sources[first:], []*pb.Fragment{{}, own, {}}); err != nil {
		return nil, err
	}
	return l.spilled(own, rows)
}

// spilled returns the sequences of a new fragment that are too large for the manifest.
func (l Layout) spilled(own *pb.Fragment, rows uint64) (columns []file.Numbers, _ error) {
	lineage, err := decodeLineage(own.RowIds, own.CreatedAt, own.UpdatedAt, rows)
	if err != nil {
		return nil, errs.New(errs.Internal, "internal error: new row ids do not decode: %w", err)
	}
	values := lineage.sequences()
	for i, each := range sequencesOf(own) {
		if uint64(len(*each.inline)) > l.inlineBytes {
			columns = append(columns, file.Numbers{Leaf: each.leaf, Values: values[i]})
		}
	}
	return columns, nil
}

// sequences yields the values of every row, in the order of sequencesOf.
func (l *Lineage) sequences() [3]iter.Seq[uint64] {
	return [...]iter.Seq[uint64]{l.eachID, eachVersion(l.created), eachVersion(l.updated)}
}

func eachVersion(runs []versionRun) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, each := range runs {
			for range each.count {
				if !yield(each.version) {
					return
				}
			}
		}
	}
}
