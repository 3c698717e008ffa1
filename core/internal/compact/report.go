package compact

import (
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Metrics are stock Lance's four counts. Blob sidecars are not counted.
type Metrics struct {
	FragmentsRemoved int64 `json:"fragments_removed"`
	FragmentsAdded   int64 `json:"fragments_added"`
	// FilesRemoved counts data files and deletion files. They stay on storage until a cleanup.
	FilesRemoved int64 `json:"files_removed"`
	FilesAdded   int64 `json:"files_added"`
}

// Progress says how far a compaction has come. Rows are live rows.
type Progress struct {
	RowsDone     uint64 `json:"rows_done"`
	RowsTotal    uint64 `json:"rows_total"`
	BytesWritten int64  `json:"bytes_written"`
	TasksDone    int    `json:"tasks_done"`
	TasksTotal   int    `json:"tasks_total"`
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

func totalMetrics(results []*Result) (total Metrics) {
	for _, result := range results {
		metrics := result.Metrics()
		total.FragmentsRemoved += metrics.FragmentsRemoved
		total.FragmentsAdded += metrics.FragmentsAdded
		total.FilesRemoved += metrics.FilesRemoved
		total.FilesAdded += metrics.FilesAdded
	}
	return total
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

// meter adds up the progress of concurrent tasks, and reports it one call at a time.
type meter struct {
	mutex    sync.Mutex
	progress Progress
	report   func(Progress)
}

func startMeter(tasks []*Task, report func(Progress)) *meter {
	m := &meter{report: report, progress: Progress{TasksTotal: len(tasks)}}
	for _, task := range tasks {
		m.progress.RowsTotal += liveRows(task.Fragments)
	}
	m.advance(0, 0, 0)
	return m
}

func (m *meter) advance(rows uint64, bytes int64, tasks int) {
	if m.report == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.progress.RowsDone += rows
	m.progress.BytesWritten += bytes
	m.progress.TasksDone += tasks
	m.report(m.progress)
}
