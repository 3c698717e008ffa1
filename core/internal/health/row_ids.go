package health

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// checkRowIDs adds the ids of the fragment's live rows to those of the fragments before it.
// It reports the first row with each kind of fault.
func (c *fragmentCheck) checkRowIDs(liveIDs *roaring64.Bitmap) {
	next := c.snapshot.Manifest.NextRowId
	var tooHigh, repeated error
	for run := range c.lineage.LiveRuns() {
		if id := max(run.ID, next); id-run.ID < run.Count {
			if tooHigh == nil {
				tooHigh = errs.New(errs.Corrupt, "row %d has the id %d, which is not below the table's next row id, %d", run.Offset+id-run.ID, id, next)
			}
			continue
		}
		if repeated == nil {
			repeated = findRepeat(liveIDs, run)
		}
		liveIDs.AddRange(run.ID, run.ID+run.Count)
	}
	c.note(checkRowIDs, tooHigh)
	c.note(checkRowIDs, repeated)
	for run := range c.lineage.VersionRuns() {
		if latest := c.snapshot.Version(); run.Created > run.Updated || run.Updated > latest {
			c.note(checkRowIDs, errs.New(errs.Corrupt, "row %d is said to be created in version %d and last updated in version %d, but the table is at version %d",
				run.Offset, run.Created, run.Updated, latest))
			return
		}
	}
}

func findRepeat(liveIDs *roaring64.Bitmap, run table.IDRun) error {
	for i := range run.Count {
		if liveIDs.Contains(run.ID + i) {
			return errs.New(errs.Corrupt, "row %d has the id %d, which an earlier live row has too", run.Offset+i, run.ID+i)
		}
	}
	return nil
}
