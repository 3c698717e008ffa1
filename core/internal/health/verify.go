package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/audit"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	defaultMaxFindings = 100
	// fragmentsAtOnce bounds the deletions and row ids that are held.
	fragmentsAtOnce = 4 * work.SmallReads
)

// verifier checks one version.
type verifier struct {
	Verification
	findings
	snapshot  *table.Snapshot
	deep      bool
	resources work.Resources
	meter     *work.Meter
	// selection is the columns whose types we know. It is nil if the schema is damaged.
	selection *scan.Selection
	// liveIDs has the stable ids of the live rows met so far.
	liveIDs roaring64.Bitmap
	damaged roaring.Bitmap
}

// Verify checks one version of a table.
func Verify(ctx context.Context, snapshot *table.Snapshot, options VerifyOptions, resources work.Resources, report func(work.Progress)) (Verification, error) {
	if options.MaxFindings < 0 {
		return Verification{}, errs.New(errs.Invalid, "max_findings must not be negative, but is %d", options.MaxFindings)
	}
	v := &verifier{snapshot: snapshot, deep: options.Deep, resources: resources, meter: work.NewMeter(report)}
	v.Version, v.limit = snapshot.Version(), cmp.Or(options.MaxFindings, defaultMaxFindings)
	// Each segment counts as one more pass over the rows.
	fragments, segments, rows := snapshot.Manifest.Fragments, len(snapshot.Indexes.GetSegments()), uint64(0)
	for _, fragment := range fragments {
		rows += recordedRows(fragment)
	}
	v.meter.Expect(rows*uint64(1+segments), len(fragments)+segments)

	v.checkManifest()
	for some := range slices.Chunk(fragments, fragmentsAtOnce) {
		if err := v.checkFragments(ctx, some); err != nil {
			return Verification{}, err
		}
	}
	if err := cmp.Or(v.checkIndexes(ctx, rows), ctx.Err()); err != nil {
		return Verification{}, err
	}
	return v.conclude(ctx)
}

func recordedRows(fragment *pb.Fragment) uint64 {
	return fragment.PhysicalRows - min(fragment.PhysicalRows, fragment.DeletionFile.GetDeletedRows())
}

func (v *verifier) checkManifest() {
	manifest, where := v.snapshot.Manifest, Finding{Check: checkManifest}
	v.add(where, v.snapshot.CheckWritable())
	if count := len(manifest.Fragments); count > 0 && manifest.MaxFragmentId != nil {
		if last := manifest.Fragments[count-1].Id; last > uint64(*manifest.MaxFragmentId) {
			v.add(where, errs.New(errs.Corrupt, "it has fragment %d, but gives %d as the highest id in use", last, *manifest.MaxFragmentId))
		}
	}
	parsed, err := schema.New(manifest.Fields, manifest.SchemaMetadata)
	if !v.add(where, err) {
		v.add(Finding{Check: checkDataFile}, errs.New(errs.Unsupported, "no column was checked"))
		return
	}
	known := slices.DeleteFunc(slices.Clone(parsed.Roots), func(root *schema.Field) bool {
		_, err := scan.Select([]*schema.Field{root})
		if err != nil {
			v.add(Finding{Check: checkDataFile}, fmt.Errorf("column %q was not checked: %w", root.Name, err))
		}
		return err != nil
	})
	v.selection, err = scan.Select(known)
	v.add(where, err)
}

// checkFragments works in parallel, and then takes the findings in order.
func (v *verifier) checkFragments(ctx context.Context, fragments []*pb.Fragment) error {
	checks, workers := make([]fragmentCheck, len(fragments)), v.resources.Readers()
	if v.deep {
		workers = min(workers, v.resources.Threads())
	}
	err := work.InParallel(ctx, len(checks), workers, func(ctx context.Context, i int) error {
		c := &checks[i]
		*c = fragmentCheck{findings: findings{limit: v.limit}, snapshot: v.snapshot, selection: v.selection, deep: v.deep, fragment: fragments[i]}
		c.run(ctx)
		v.meter.Advance(recordedRows(c.fragment), 0, 1)
		return c.failure
	})
	if err != nil {
		return err
	}
	for i := range checks {
		c := &checks[i]
		if c.lineage != nil {
			c.checkRowIDs(&v.liveIDs)
		}
		if c.faults.count > 0 {
			v.damaged.Add(uint32(c.fragment.Id))
		}
		v.merge(&c.findings)
		v.Fragments++
		v.Rows += c.liveRows
		v.DataFiles += int64(len(c.fragment.Files))
		if entry := c.fragment.DeletionFile; entry != nil && entry.Inline == nil {
			v.DeletionFiles++
		}
	}
	return nil
}

func (v *verifier) checkIndexes(ctx context.Context, rows uint64) error {
	indexes := audit.Audit{
		Snapshot: v.snapshot, Resources: v.resources, Damaged: &v.damaged,
		Report: func(name string, problem error) error {
			where := Finding{Check: checkIndex}
			if name != "" {
				where.Index = &name
			}
			v.add(where, problem)
			return v.failure
		},
		Checked: func() {
			v.IndexSegments++
			v.meter.Advance(rows, 0, 1)
		},
	}
	return indexes.Run(ctx)
}

func (v *verifier) conclude(ctx context.Context) (Verification, error) {
	v.Faults, v.FaultCount = append([]Finding{}, v.faults.first...), v.faults.count
	v.Unchecked, v.UncheckedCount = append([]Finding{}, v.unchecked.first...), v.unchecked.count
	if v.OK = v.FaultCount == 0; v.OK {
		return v.Verification, nil
	}
	// Files that went with their version, in a cleanup beside us, are no fault.
	if latest, err := v.snapshot.Table.Latest(ctx); err == nil {
		if _, err := latest.At(ctx, v.Version); err != nil && errs.KindOf(err) == errs.NotFound {
			return Verification{}, table.Retryable("a cleanup has removed version %d, which was being verified", v.Version)
		}
	}
	return v.Verification, nil
}
