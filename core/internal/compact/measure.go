package compact

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// measured is a fragment with its true size.
type measured struct {
	*pb.Fragment
	rows, deleted uint64
	// dataBytes counts the files that still hold a column of the table, or spilled lineage.
	dataBytes    int64
	sidecarBytes int64
	// dropped is the part of those two that dropped or replaced columns hold, and unusedBytes the files that
	// hold nothing else, with their sidecars. Both are zero until addDropped.
	dropped     rewrite.Dropped
	unusedBytes int64
	// isDamaged and unchecked, which says why that is not known, are set by a damageCheck.
	isDamaged bool
	unchecked error
	// run is the label of the sorted run that it is in, if the plan has an order and the fragment has that one.
	run string
}

func (m *measured) storedBytes() int64 { return m.dataBytes + m.sidecarBytes + m.unusedBytes }

func (m *measured) droppedBytes() int64 { return m.dropped.Data + m.dropped.Sidecars + m.unusedBytes }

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

// hasDeadFile reports a file that has dropped or replaced columns, no others, and spilled lineage.
func (t fieldTypes) hasDeadFile(fragment *pb.Fragment) bool {
	return slices.ContainsFunc(fragment.Files, func(data *pb.DataFile) bool {
		return !slices.ContainsFunc(data.Fields, t.has) && rowid.HoldsLineage(fragment, data) &&
			slices.ContainsFunc(data.Fields, func(id int32) bool { return id >= 0 || id == table.Tombstone })
	})
}

// measure sizes up every fragment, without sidecars. It reads only what the manifest does not record.
func measure(ctx context.Context, snapshot *table.Snapshot) ([]measured, error) {
	fields, fragments := fieldTypesOf(snapshot), snapshot.Manifest.Fragments
	all := make([]measured, len(fragments))
	return all, work.InParallel(ctx, len(all), work.SmallReads, func(ctx context.Context, i int) (err error) {
		m := &all[i]
		m.Fragment = fragments[i]
		if m.rows, m.deleted, err = source.Count(ctx, snapshot, m.Fragment); err != nil {
			return err
		}
		for _, data := range m.Files {
			if !slices.ContainsFunc(data.Fields, fields.has) && !rowid.HoldsLineage(m.Fragment, data) {
				continue
			}
			size, err := fileSize(ctx, snapshot, data)
			if err != nil {
				return err
			}
			m.dataBytes += size
		}
		return nil
	})
}

func fileSize(ctx context.Context, snapshot *table.Snapshot, data *pb.DataFile) (int64, error) {
	located, err := source.File(snapshot, data)
	if err != nil || located.Size != 0 {
		return located.Size, err
	}
	info, err := located.Store.Stat(ctx, located.Path)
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

// addSidecars lists the blobs beside the fragment's used files.
func (m *measured) addSidecars(ctx context.Context, snapshot *table.Snapshot, fields fieldTypes) error {
	for _, data := range fields.usedFiles(m.Fragment) {
		size, err := sidecarSize(ctx, snapshot, data)
		if err != nil {
			return err
		}
		m.sidecarBytes += size
	}
	return nil
}

// addDropped measures the dropped columns, and all sidecars. hasSidecars says whether the schema allows any.
// It reads nothing of a fragment that has neither.
func (m *measured) addDropped(ctx context.Context, snapshot *table.Snapshot, fields fieldTypes, hasSidecars bool) error {
	isNeeded := func(id int32) bool { return fields.has(id) || rowid.IsSpilledField(m.Fragment, id) }
	for _, data := range m.Files {
		located, err := source.File(snapshot, data)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(data.Fields, isNeeded) {
			err = m.addUnused(ctx, snapshot, data)
		} else {
			var dropped rewrite.Dropped
			dropped, err = rewrite.MeasureDropped(ctx, located, isNeeded)
			m.dropped = rewrite.Dropped{Data: m.dropped.Data + dropped.Data, Sidecars: m.dropped.Sidecars + dropped.Sidecars}
		}
		if err != nil {
			return err
		}
	}
	if !hasSidecars && m.dropped.Sidecars == 0 {
		return nil
	}
	err := m.addSidecars(ctx, snapshot, fields)
	m.dropped.Sidecars = min(m.dropped.Sidecars, m.sidecarBytes)
	return err
}

func (m *measured) addUnused(ctx context.Context, snapshot *table.Snapshot, data *pb.DataFile) error {
	size, err := fileSize(ctx, snapshot, data)
	if err != nil {
		return err
	}
	sidecars, err := sidecarSize(ctx, snapshot, data)
	m.unusedBytes += size + sidecars
	return err
}

// Weight is the size of one fragment.
type Weight struct {
	// Rows counts deleted rows too.
	Rows, DeletedRows uint64
	// Bytes counts all its files, and SidecarBytes is the part of it beside those that the table still uses.
	Bytes, SidecarBytes int64
	// DroppedBytes is the part of Bytes that dropped or replaced columns hold.
	DroppedBytes int64
}

// Weigh sizes up each fragment of a version. Unless it is thorough, it leaves out sidecars and dropped columns.
func Weigh(ctx context.Context, snapshot *table.Snapshot, thorough bool) ([]Weight, error) {
	all, err := measure(ctx, snapshot)
	if err == nil && thorough {
		var parsed *schema.Schema
		if parsed, err = schema.New(snapshot.Manifest.Fields, nil); err != nil {
			return nil, err
		}
		fields, hasSidecars := fieldTypesOf(snapshot), parsed.HasSidecars()
		err = work.InParallel(ctx, len(all), work.SmallReads, func(ctx context.Context, i int) error {
			return all[i].addDropped(ctx, snapshot, fields, hasSidecars)
		})
	}
	weights := make([]Weight, len(all))
	for i, m := range all {
		weights[i] = Weight{m.rows, m.deleted, m.storedBytes(), m.sidecarBytes, m.droppedBytes()}
	}
	return weights, err
}

// Summarize sizes up one version of a table.
func Summarize(ctx context.Context, snapshot *table.Snapshot) (Summary, error) {
	all, err := measure(ctx, snapshot)
	if err != nil {
		return Summary{}, snapshot.Overtaken(ctx, err)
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
