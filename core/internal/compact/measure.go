package compact

import (
	"context"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// measured is a fragment with its true size.
type measured struct {
	*pb.Fragment
	rows, deleted uint64
	// dataBytes counts the files that still hold a column of the table.
	dataBytes    int64
	sidecarBytes int64
}

func (m *measured) live() uint64 { return m.rows - m.deleted }

// fieldTypes maps the id of each field of a schema to its type.
type fieldTypes map[int32]string

func fieldTypesOf(snapshot *table.Snapshot) fieldTypes {
	types := make(fieldTypes, len(snapshot.Manifest.Fields))
	for _, field := range snapshot.Manifest.Fields {
		types[field.Id] = field.LogicalType
	}
	return types
}

func (t fieldTypes) has(id int32) bool {
	_, found := t[id]
	return found
}

// usedFiles leaves out the files whose columns have all been dropped or replaced.
func (t fieldTypes) usedFiles(fragment *pb.Fragment) []*pb.DataFile {
	unused := func(data *pb.DataFile) bool { return !slices.ContainsFunc(data.Fields, t.has) }
	if !slices.ContainsFunc(fragment.Files, unused) {
		return fragment.Files
	}
	return slices.DeleteFunc(slices.Clone(fragment.Files), unused)
}

// measure sizes up every fragment, without sidecars. It reads only what the manifest does not record.
func measure(ctx context.Context, snapshot *table.Snapshot) ([]measured, error) {
	fields, fragments := fieldTypesOf(snapshot), snapshot.Manifest.Fragments
	all := make([]measured, len(fragments))
	return all, work.InParallel(ctx, len(all), work.SmallReads, func(ctx context.Context, i int) (err error) {
		m := &all[i]
		m.Fragment, m.deleted = fragments[i], fragments[i].DeletionFile.GetDeletedRows()
		if m.rows, err = countRows(ctx, snapshot, m.Fragment); err != nil {
			return err
		}
		if m.DeletionFile != nil && (m.deleted == 0 || m.deleted > m.rows) {
			deleted, err := snapshot.Deletions(ctx, m.Fragment, m.rows)
			if err != nil {
				return err
			}
			m.deleted = deleted.GetCardinality()
		}
		for _, data := range fields.usedFiles(m.Fragment) {
			size, err := fileSize(ctx, snapshot, data)
			if err != nil {
				return err
			}
			m.dataBytes += size
		}
		return nil
	})
}

func sourceFile(snapshot *table.Snapshot, data *pb.DataFile) (rewrite.SourceFile, error) {
	// No real file comes near this, and sums of sizes must not overflow.
	const largestFile = 1 << 46
	if data.Size > largestFile {
		return rewrite.SourceFile{}, errs.New(errs.Corrupt, "the manifest gives %s a size of %d bytes", data.Path, data.Size)
	}
	from, path, err := snapshot.LocateData(data)
	return rewrite.SourceFile{Store: from, Path: path, Size: int64(data.Size), Fields: data.Fields, Columns: data.Columns}, err
}

func countRows(ctx context.Context, snapshot *table.Snapshot, fragment *pb.Fragment) (uint64, error) {
	if snapshot.KnowsRows(fragment) || len(fragment.Files) == 0 {
		return fragment.PhysicalRows, nil
	}
	source, err := sourceFile(snapshot, fragment.Files[0])
	if err != nil {
		return 0, err
	}
	rows, err := rewrite.CountRows(ctx, source)
	if err == nil && rows > math.MaxUint32 {
		return 0, errs.New(errs.Corrupt, "%s claims %d rows", source.Store.Location(source.Path), rows)
	}
	return rows, err
}

func fileSize(ctx context.Context, snapshot *table.Snapshot, data *pb.DataFile) (int64, error) {
	source, err := sourceFile(snapshot, data)
	if err != nil || source.Size != 0 {
		return source.Size, err
	}
	info, err := source.Store.Stat(ctx, source.Path)
	return info.Size, err
}

// sidecarSize lists the blob files beside a data file, whose sizes are in no manifest.
func sidecarSize(ctx context.Context, snapshot *table.Snapshot, data *pb.DataFile) (total int64, _ error) {
	from, path, err := snapshot.LocateData(data)
	if err != nil {
		return 0, err
	}
	sidecars, err := from.List(ctx, rewrite.SidecarFolder(path))
	for _, sidecar := range sidecars {
		total += sidecar.Size
	}
	return total, err
}

// Summarize sizes up one version of a table.
func Summarize(ctx context.Context, snapshot *table.Snapshot) (Summary, error) {
	all, err := measure(ctx, snapshot)
	if err != nil {
		return Summary{}, err
	}
	summary := Summary{Version: snapshot.Version(), Fragments: int64(len(all))}
	for _, m := range all {
		summary.Rows += m.live()
		summary.DeletedRows += m.deleted
		summary.DataFiles += int64(len(m.Files))
		summary.Bytes += m.dataBytes
	}
	return summary, nil
}
