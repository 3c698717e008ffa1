package health

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
)

// checkRowIDs adds the ids of the fragment's live rows to those of the fragments before it.
// It reports the first row with each kind of fault.
func (c *fragmentCheck) checkRowIDs(liveIDs *roaring64.Bitmap) {
	own, next := roaring64.New(), c.snapshot.Manifest.NextRowId
	var tooHigh error
	for run := range c.lineage.LiveRuns() {
		own.AddRange(run.ID, run.ID+run.Count)
		if id := max(run.ID, next); tooHigh == nil && id-run.ID < run.Count {
			tooHigh = errs.New(errs.Corrupt, "row %d has the id %d, which is not below the table's next row id, %d", run.Offset+id-run.ID, id, next)
		}
	}
	c.note(checkRowIDs, tooHigh)
	if own.GetCardinality() != c.liveRows || liveIDs.Intersects(own) {
		c.note(checkRowIDs, findRepeat(c.lineage, liveIDs))
	}
	liveIDs.Or(own)
	c.note(checkRowIDs, checkVersions(c.lineage, c.snapshot.Version()))
}

// findRepeat goes row by row, and adds those before the repeat to liveIDs.
func findRepeat(lineage *rowid.Lineage, liveIDs *roaring64.Bitmap) error {
	for run := range lineage.LiveRuns() {
		for i := range run.Count {
			if !liveIDs.CheckedAdd(run.ID + i) {
				return errs.New(errs.Corrupt, "row %d has the id %d, which an earlier live row has too", run.Offset+i, run.ID+i)
			}
		}
	}
	return nil
}

func checkVersions(lineage *rowid.Lineage, latest uint64) error {
	for run := range lineage.VersionRuns() {
		if run.Created > run.Updated || run.Updated > latest {
			return errs.New(errs.Corrupt, "row %d is said to be created in version %d and last updated in version %d, but the table is at version %d",
				run.Offset, run.Created, run.Updated, latest)
		}
	}
	return nil
}
