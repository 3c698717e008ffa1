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

func startMeter(tasks []*Task, report func(work.Progress)) *work.Meter {
	meter, rows := work.NewMeter(report), uint64(0)
	for _, task := range tasks {
		rows += liveRows(task.Fragments)
	}
	meter.Expect(rows, len(tasks))
	return meter
}
