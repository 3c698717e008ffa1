package compact

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// checkResults refuses results that repeat, overlap or come from another table.
func checkResults(ctx context.Context, current *table.Snapshot, results []*Result) error {
	sources, outputs, planned := map[uint64]bool{}, map[string]bool{}, map[uint64]*table.Snapshot{}
	for _, result := range results {
		for _, fragment := range result.Fragments {
			if sources[fragment.Id] {
				return errs.New(errs.Invalid, "fragment %d is rewritten twice: the results repeat or overlap", fragment.Id)
			}
			sources[fragment.Id] = true
		}
		for _, fragment := range result.NewFragments {
			name := fragment.Files[0].Path
			if outputs[name] {
				return errs.New(errs.Invalid, "the results name the new file %s twice", name)
			}
			outputs[name] = true
		}
		snapshot, err := planned[result.ReadVersion], error(nil)
		if snapshot == nil {
			snapshot, err = result.plannedVersion(ctx, current)
		}
		if snapshot != nil {
			planned[result.ReadVersion], err = snapshot, result.checkBelongsTo(snapshot)
		}
		if err != nil {
			return err
		}
	}
	for _, snapshot := range planned {
		if name := firstNamed(snapshot.Manifest.Fragments, outputs); name != "" {
			return errs.New(errs.Invalid, "the results call %s new, but version %d holds it", name, snapshot.Version())
		}
	}
	return nil
}

func firstNamed(fragments []*pb.Fragment, names map[string]bool) string {
	for _, fragment := range fragments {
		for _, data := range fragment.Files {
			if names[data.Path] {
				return data.Path
			}
		}
	}
	return ""
}

// outputNames is the set of the data files that some results wrote.
func outputNames(results []*Result) map[string]bool {
	outputs := map[string]bool{}
	for _, result := range results {
		for _, fragment := range result.NewFragments {
			// A repacked fragment has its new file last.
			outputs[fragment.Files[len(fragment.Files)-1].Path] = true
		}
	}
	return outputs
}

// checkNotCommitted refuses results whose outputs a transaction has brought into the table.
func checkNotCommitted(outputs map[string]bool, version uint64, transaction *pb.Transaction) error {
	var added []*pb.Fragment
	for _, group := range transaction.GetRewrite().GetGroups() {
		added = append(added, group.NewFragments...)
	}
	for _, group := range transaction.GetDataReplacement().GetGroups() {
		if group.NewFile != nil {
			added = append(added, &pb.Fragment{Files: []*pb.DataFile{group.NewFile}})
		}
	}
	if name := firstNamed(added, outputs); name != "" {
		return errs.New(errs.Refused, "the result that wrote %s is already committed, in version %d", name, version)
	}
	return nil
}

func oldestReadVersion(results []*Result) uint64 {
	oldest := results[0].ReadVersion
	for _, result := range results {
		oldest = min(oldest, result.ReadVersion)
	}
	return oldest
}

// Result is a task that was executed, and the files that it wrote.
type Result struct {
	Task
	// NewFragments have one data file each, and no ids yet. A repack has one, which only stands for its file.
	NewFragments []*pb.Fragment
	// deleted has, for each source, the rows that were already deleted at planning. It may hold nils.
	deleted []*roaring.Bitmap
	// sidecarBytes has an entry for each new fragment.
	sidecarBytes []int64
	// fields is the schema that was written.
	fields fieldTypes
	// healed has the leaves that read differently in the new files, because a source was damaged.
	healed []int32
	// emptiedFiles counts the files that a repack would drop from its fragment as planned.
	emptiedFiles int64
	// places is nil unless the rows changed their order.
	places *placesFile
}

// Metrics returns what committing this result alone would report.
func (r *Result) Metrics() Metrics {
	if r.isRepack() {
		return Metrics{FilesRemoved: r.emptiedFiles, FilesAdded: 1}
	}
	return metricsOf(r.Fragments, r.NewFragments)
}

// newMapping says where the rows went. It is nil for a repack, which moves none.
func (r *Result) newMapping(places *loadedPlaces) (rowmap.Mapping, error) {
	if r.isRepack() {
		return nil, nil
	}
	sources, outputRows := table.RowSources(r.Fragments, r.deleted), table.PhysicalRows(r.NewFragments)
	if r.places != nil {
		return rowmap.NewPermuted(sources, outputRows, places.get)
	}
	return rowmap.NewRanked(sources, outputRows)
}

// Outputs describes the fragments that the result adds. A repack adds none.
func (r *Result) Outputs() []Fragment {
	if r.isRepack() {
		return []Fragment{}
	}
	return Describe(r.NewFragments)
}
