package compact

import (
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/pb"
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
	LostCoverage []index.LostCoverage `json:"lost_coverage,omitempty"`
	// ConflictedFragmentIDs are sources that were not compacted, because another writer changed their group.
	ConflictedFragmentIDs []uint32 `json:"conflicted_fragment_ids,omitempty"`
	// TasksLeft counts the tasks that max_duration left for a later run.
	TasksLeft int `json:"tasks_left,omitempty"`
}

// Changed says whether anything was committed. A repack of columns removes no fragment.
func (m Metrics) Changed() bool { return m.FragmentsRemoved > 0 || m.FilesAdded > 0 }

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

// Summary gives the size of one version.
type Summary struct {
	Version     uint64
	Fragments   int64
	Rows        uint64
	DeletedRows uint64
	DataFiles   int64
	Bytes       int64
}

func metricsOf(removed, added []*pb.Fragment) Metrics {
	metrics := Metrics{FragmentsRemoved: int64(len(removed)), FragmentsAdded: int64(len(added)), FilesAdded: int64(len(added))}
	for _, fragment := range removed {
		metrics.FilesRemoved += int64(len(fragment.Files))
		if fragment.DeletionFile != nil {
			metrics.FilesRemoved++
		}
	}
	return metrics
}

// add takes in the counts and the lost coverage of another commit.
func (m *Metrics) add(more Metrics) {
	m.FragmentsRemoved += more.FragmentsRemoved
	m.FragmentsAdded += more.FragmentsAdded
	m.FilesRemoved += more.FilesRemoved
	m.FilesAdded += more.FilesAdded
	m.LostCoverage = append(m.LostCoverage, more.LostCoverage...)
}

// Describe lists fragments for people.
func Describe(fragments []*pb.Fragment) []Fragment {
	described := make([]Fragment, len(fragments))
	for i, fragment := range fragments {
		described[i] = describe(fragment)
	}
	return described
}

func describe(fragment *pb.Fragment) Fragment {
	described := Fragment{ID: fragment.Id, PhysicalRows: fragment.PhysicalRows, DeletedRows: fragment.DeletionFile.GetDeletedRows()}
	described.Files = make([]string, len(fragment.Files))
	for i, data := range fragment.Files {
		described.Files[i] = data.Path
		described.Bytes += int64(data.Size)
	}
	return described
}

func startMeter(tasks []*Task, report func(work.Progress)) *work.Meter {
	meter := work.NewMeter(report)
	expect(meter, tasks)
	return meter
}

func expect(meter *work.Meter, tasks []*Task) {
	var rows uint64
	for _, task := range tasks {
		rows += task.rows()
	}
	meter.Expect(rows, len(tasks))
}
