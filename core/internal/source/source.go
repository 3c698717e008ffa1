// Package source turns the fragments of a manifest into what a scan reads.
package source

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
)

// File says where a data file is and what it holds.
func File(snapshot *table.Snapshot, data *pb.DataFile) (scan.SourceFile, error) {
	// No real file comes near this, and sums of sizes must not overflow.
	const largestFile = 1 << 46
	if data.Size > largestFile {
		return scan.SourceFile{}, errs.New(errs.Corrupt, "the manifest gives %s a size of %d bytes", data.Path, data.Size)
	}
	from, path, err := snapshot.LocateData(data)
	return scan.SourceFile{Store: from, Path: path, Size: int64(data.Size), Fields: data.Fields, Columns: data.Columns, BaseID: data.BaseId}, err
}

// Open loads the deletions of a fragment that has the given rows, and its lineage if row ids are stable.
// files are those of its data files that will be read.
func Open(ctx context.Context, snapshot *table.Snapshot, fragment *pb.Fragment, files []*pb.DataFile, rows uint64) (opened scan.Source, lineage *rowid.Lineage, err error) {
	opened.Rows = rows
	for _, data := range files {
		located, err := File(snapshot, data)
		if err != nil {
			return opened, nil, err
		}
		opened.Files = append(opened.Files, located)
	}
	if opened.Deleted, err = snapshot.Deletions(ctx, fragment, rows); err == nil && snapshot.HasStableRowIDs() {
		lineage, err = rowid.Load(ctx, snapshot, fragment, rows, opened.Deleted)
	}
	return opened, lineage, err
}

// Count returns a fragment's rows, deleted ones included, and how many are deleted.
// It reads only what the manifest does not record.
func Count(ctx context.Context, snapshot *table.Snapshot, fragment *pb.Fragment) (rows, deleted uint64, err error) {
	if rows, err = countRows(ctx, snapshot, fragment); err != nil {
		return 0, 0, err
	}
	if deleted = fragment.DeletionFile.GetDeletedRows(); fragment.DeletionFile != nil && (deleted == 0 || deleted > rows) {
		offsets, err := snapshot.Deletions(ctx, fragment, rows)
		if err != nil {
			return 0, 0, err
		}
		deleted = offsets.GetCardinality()
	}
	return rows, deleted, nil
}

func countRows(ctx context.Context, snapshot *table.Snapshot, fragment *pb.Fragment) (uint64, error) {
	if snapshot.KnowsRows(fragment) || len(fragment.Files) == 0 {
		return fragment.PhysicalRows, nil
	}
	first, err := File(snapshot, fragment.Files[0])
	if err != nil {
		return 0, err
	}
	rows, err := first.CountRows(ctx)
	if err == nil && rows > math.MaxUint32 {
		return 0, errs.New(errs.Corrupt, "%s claims %d rows", first.Store.Location(first.Path), rows)
	}
	return rows, err
}
