package core

import (
	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Metrics are stock Lance's four counts. Blob sidecars are not counted.
type Metrics struct {
	FragmentsRemoved int64 `json:"fragments_removed"`
	FragmentsAdded   int64 `json:"fragments_added"`
	// FilesRemoved counts data files and deletion files. They stay on storage until a cleanup.
	FilesRemoved int64 `json:"files_removed"`
	FilesAdded   int64 `json:"files_added"`
	// LostCoverage is empty unless an index could not follow its rows.
	LostCoverage []LostCoverage `json:"lost_coverage,omitempty"`
	// ConflictedFragmentIDs are sources that were not compacted, because another writer changed their group.
	ConflictedFragmentIDs []uint32 `json:"conflicted_fragment_ids,omitempty"`
	// TasksLeft counts the tasks that max_duration left for a later run.
	TasksLeft int `json:"tasks_left,omitempty"`
}

// Changed says whether anything was committed. A repack of columns removes no fragment.
func (m Metrics) Changed() bool {
	return compact.Metrics{FragmentsRemoved: m.FragmentsRemoved, FilesAdded: m.FilesAdded}.Changed()
}

func newMetrics(m compact.Metrics) Metrics {
	return Metrics{
		m.FragmentsRemoved, m.FragmentsAdded, m.FilesRemoved, m.FilesAdded, newLostCoverage(m.LostCoverage), m.ConflictedFragmentIDs, m.TasksLeft,
	}
}

// Progress says how far a job has come. Rows are live rows. A task is a run of fragments to rewrite,
// or an index segment to write.
type Progress struct {
	RowsDone     uint64 `json:"rows_done"`
	RowsTotal    uint64 `json:"rows_total"`
	BytesWritten int64  `json:"bytes_written"`
	TasksDone    int    `json:"tasks_done"`
	TasksTotal   int    `json:"tasks_total"`
}

// ProgressFunc is told of progress, from any goroutine but one call at a time. It must return quickly.
// A nil one is allowed.
type ProgressFunc = func(Progress)

func reporter(progress ProgressFunc) func(work.Progress) {
	if progress == nil {
		return nil
	}
	return func(p work.Progress) { progress(Progress(p)) }
}

// Fragment describes one fragment of a table.
type Fragment struct {
	// ID is zero for a fragment that is not committed yet.
	ID           uint64 `json:"id"`
	PhysicalRows uint64 `json:"physical_rows"`
	DeletedRows  uint64 `json:"deleted_rows"`
	// Files names its data files.
	Files []string `json:"files"`
	// Bytes is the size of those files, as far as the manifest records it.
	Bytes int64 `json:"bytes"`
}

func newFragments(fragments []compact.Fragment) []Fragment {
	return convertAll(fragments, func(f compact.Fragment) Fragment { return Fragment(f) })
}

// Decision says why a fragment is in a plan or not.
type Decision struct {
	Fragment
	// Task is an index into the plan's tasks, or -1 if the fragment is left alone.
	Task int `json:"task"`
	// Reason is a stable word for programs, such as "small", "deletions" or "full".
	Reason string `json:"reason"`
	// Explanation is a phrase for people. Fragments with the same reason have the same one.
	Explanation string `json:"explanation"`
}

func newDecision(d compact.Decision) Decision {
	return Decision{Fragment(d.Fragment), d.Task, d.Reason, d.Explanation}
}
