package compact

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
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
