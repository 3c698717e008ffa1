package rowid

import "iter"

// IDRun is some neighbouring rows of a fragment that have consecutive ids.
type IDRun struct{ Offset, ID, Count uint64 }

// LiveRuns yields the ids of the rows that are not deleted, in the order of the rows.
func (l *Lineage) LiveRuns() iter.Seq[IDRun] {
	return func(yield func(IDRun) bool) {
		deleted, offset := l.deleted.Iterator(), uint64(0)
		for _, block := range l.ids {
			for ids := range blockRuns(block) {
				for first, end := offset, offset+ids.count; offset < end; {
					stop, skip := end, uint64(0)
					if deleted.HasNext() && uint64(deleted.PeekNext()) < end {
						stop, skip = uint64(deleted.Next()), 1
					}
					if stop > offset && !yield(IDRun{offset, ids.start + offset - first, stop - offset}) {
						return
					}
					offset = stop + skip
				}
			}
		}
	}
}

// VersionRun is some neighbouring rows that one version created, and one last updated.
type VersionRun struct{ Offset, Count, Created, Updated uint64 }

// VersionRuns yields the versions of all rows, deleted ones too.
func (l *Lineage) VersionRuns() iter.Seq[VersionRun] {
	return func(yield func(VersionRun) bool) {
		var offset, createdEnd, updatedEnd uint64
		updated, next := versionRun{}, 0
		for _, created := range l.created {
			for createdEnd += created.count; offset < createdEnd; {
				for updatedEnd <= offset {
					updated, next = l.updated[next], next+1
					updatedEnd += updated.count
				}
				end := min(createdEnd, updatedEnd)
				if !yield(VersionRun{offset, end - offset, created.version, updated.version}) {
					return
				}
				offset = end
			}
		}
	}
}
