package health

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// inspector fills an Inspection, part by part.
type inspector struct {
	Inspection
	snapshot *table.Snapshot
	// weights parallels the manifest's fragments.
	weights []compact.Weight
}

// Inspect reports the health of one version of a table, and what a compaction with some options would gain, and what
// a maintenance run would write.
func Inspect(ctx context.Context, snapshot *table.Snapshot, options *compact.Options, steps Steps) (Inspection, error) {
	if err := options.Check(); err != nil {
		return Inspection{}, err
	}
	in := &inspector{snapshot: snapshot, Inspection: Inspection{
		Version: snapshot.Version(), DataStorageVersion: snapshot.Manifest.DataFormat.GetVersion(), StableRowIDs: snapshot.HasStableRowIDs(),
		Histogram: []SizeBucket{}, Indexes: []index.Coverage{}, Unavailable: []Unavailable{},
	}}
	if version, err := snapshot.FileVersion(); err == nil {
		in.DataStorageVersion = version.String()
	}
	if err := in.addFragments(ctx); err != nil {
		return Inspection{}, snapshot.Overtaken(ctx, err)
	}
	in.note("old_versions", in.addOldVersions(ctx))
	coverages, err := index.Coverages(ctx, snapshot)
	in.Indexes = append(in.Indexes, coverages...)
	in.note("indexes", err)
	in.note("compaction", in.addCompaction(ctx, options))
	if in.Compaction != nil {
		in.Upkeep, _, err = forecastUpkeep(ctx, snapshot, steps, in.weights)
		in.note("upkeep", err)
	}
	if err := ctx.Err(); err != nil {
		return Inspection{}, errs.New(errs.Cancelled, "%w", err)
	}
	return in.Inspection, nil
}

func (in *inspector) note(part string, err error) {
	if err != nil {
		in.Unavailable = append(in.Unavailable, Unavailable{part, err.Error()})
	}
}

func (in *inspector) addFragments(ctx context.Context) (err error) {
	if in.weights, err = compact.Weigh(ctx, in.snapshot, true); err == nil {
		in.DroppedColumns = new(DroppedColumns)
	} else {
		in.note("dropped_columns", err)
		in.note("sidecar_bytes", err)
		if in.weights, err = compact.Weigh(ctx, in.snapshot, false); err != nil {
			return err
		}
	}
	for i, w := range in.weights {
		files := int64(len(in.snapshot.Manifest.Fragments[i].Files))
		in.Fragments++
		in.Rows += w.Rows - w.DeletedRows
		in.DeletedRows += w.DeletedRows
		in.DataFiles += files
		in.MostFilesInFragment = max(in.MostFilesInFragment, files)
		in.Bytes += w.Bytes - w.SidecarBytes
		in.SidecarBytes += w.SidecarBytes
		in.DeletedBytes += deletedBytes(w)
		if w.DroppedBytes > 0 {
			in.DroppedColumns.Fragments++
			in.DroppedColumns.Bytes += w.DroppedBytes
		}
	}
	in.Histogram = histogram(in.weights)
	return nil
}

// deletedBytes leaves out the dropped columns, so that no byte counts as both.
func deletedBytes(w compact.Weight) int64 {
	return int64(float64(w.Bytes-w.DroppedBytes) * float64(w.DeletedRows) / float64(max(w.Rows, 1)))
}

// histogram has a bucket for each power of ten from the smallest fragment's to the largest's.
func histogram(weights []compact.Weight) []SizeBucket {
	buckets := []SizeBucket{{MaxRows: 9}}
	for _, w := range weights {
		live, at := w.Rows-w.DeletedRows, 0
		for ; live > buckets[at].MaxRows; at++ {
			if next := buckets[at].MaxRows + 1; at == len(buckets)-1 {
				buckets = append(buckets, SizeBucket{MinRows: next, MaxRows: 10*next - 1})
			}
		}
		bucket := &buckets[at]
		bucket.Fragments++
		bucket.Rows += live
		bucket.DeletedRows += w.DeletedRows
		bucket.Bytes += w.Bytes
	}
	for len(buckets) > 0 && buckets[0].Fragments == 0 {
		buckets = buckets[1:]
	}
	return buckets
}

func (in *inspector) addOldVersions(ctx context.Context) error {
	explained, err := cleanup.Explain(ctx, in.snapshot, cleanup.Options{
		BeforeVersion: new(int64(in.Version)), ErrorIfTaggedOldVersions: new(false),
	})
	if err == nil {
		in.OldVersions = &OldVersions{Versions: explained.Stats.OldVersions, Bytes: explained.Stats.BytesRemoved}
	}
	return err
}

func (in *inspector) addCompaction(ctx context.Context, options *compact.Options) error {
	plan, err := compact.NewPlan(ctx, in.snapshot, options)
	if err == nil {
		in.Compaction, in.Clustering = gainOf(plan, in.weights), plan.Clustering()
	}
	return err
}

// gainOf takes the weight of each of the table's fragments.
func gainOf(plan *compact.Plan, weights []compact.Weight) *CompactionGain {
	gain := &CompactionGain{Tasks: int64(len(plan.Tasks)), FragmentsAdded: plan.Outputs(), Reasons: map[string]int64{}}
	for i, decision := range plan.Explain() {
		gain.Reasons[decision.Reason]++
		if w := weights[i]; decision.Task >= 0 && plan.Tasks[decision.Task].Repack != nil {
			gain.FragmentsRepacked++
		} else if decision.Task >= 0 {
			gain.FragmentsRemoved++
			gain.RowsRewritten += w.Rows - w.DeletedRows
			gain.DeletedRowsRemoved += w.DeletedRows
			gain.BytesRewritten += w.Bytes
			gain.BytesShed += w.DroppedBytes + deletedBytes(w)
		}
	}
	return gain
}
