package compact

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// plannedVersion loads the version that the task was planned on, or returns nil if a cleanup removed it.
func (t *Task) plannedVersion(ctx context.Context, current *table.Snapshot) (*table.Snapshot, error) {
	planned, err := current.At(ctx, t.ReadVersion)
	if err == nil || errs.KindOf(err) != errs.NotFound {
		return planned, err
	}
	latest, err := current.Table.Latest(ctx)
	if err == nil && latest.Version() < t.ReadVersion {
		err = errs.New(errs.Invalid, "the work was planned for another table: %s has no version %d", current.Table.URI, t.ReadVersion)
	}
	return nil, err
}

func (t *Task) checkBelongsTo(planned *table.Snapshot) error {
	fields := fieldTypesOf(planned)
	for _, fragment := range t.Fragments {
		stored := planned.Fragment(fragment.Id)
		if fields.changeIn(fragment, stored) != "" || !sameDeletions(fragment, stored) || !sameCounts(planned, fragment, stored) {
			return errs.New(errs.Invalid, "the work was planned for another table: its fragment %d is not in version %d of %s",
				fragment.Id, t.ReadVersion, planned.Table.URI)
		}
	}
	return nil
}

// sameCounts compares a task's row counts with the manifest's, where that has them.
func sameCounts(snapshot *table.Snapshot, fragment, stored *pb.Fragment) bool {
	deleted := stored.DeletionFile.GetDeletedRows()
	return (!snapshot.KnowsRows(stored) || stored.PhysicalRows == fragment.PhysicalRows) &&
		(deleted == 0 || deleted == fragment.DeletionFile.GetDeletedRows())
}
