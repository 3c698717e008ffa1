package compact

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
