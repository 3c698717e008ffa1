package cleanup

// Stats count what a cleanup removed, or would.
type Stats struct {
	BytesRemoved int64 `json:"bytes_removed"`
	OldVersions  int64 `json:"old_versions"`
	// DataFilesRemoved counts blob sidecars too.
	DataFilesRemoved        int64 `json:"data_files_removed"`
	TransactionFilesRemoved int64 `json:"transaction_files_removed"`
	IndexFilesRemoved       int64 `json:"index_files_removed"`
	DeletionFilesRemoved    int64 `json:"deletion_files_removed"`
	// FailedDeletes counts the files that the storage would not remove. They are in no other count.
	FailedDeletes int64 `json:"failed_deletes"`
}

// Explanation says what a cleanup would remove.
type Explanation struct {
	ReadVersion uint64 `json:"read_version"`
	Stats       Stats  `json:"stats"`
	// CandidateFiles is empty unless the option include_files is set. It holds at most CandidateFileLimit files.
	CandidateFiles          []File `json:"candidate_files"`
	CandidateFilesTruncated bool   `json:"candidate_files_truncated"`
	CandidateFileLimit      int64  `json:"candidate_file_limit"`
	// ReferencedBranches start from versions that the options select.
	ReferencedBranches []Branch `json:"referenced_branches"`
	Warnings           []string `json:"warnings"`
}

// File is one that a cleanup would remove.
type File struct {
	// Path is as stock Lance gives it: from the root of the file system or the bucket, with no leading slash.
	Path string `json:"path"`
	// Kind is manifest, data, transaction, index, deletion or temporary_manifest.
	Kind string `json:"kind"`
	// Unverified says that no version names the file.
	Unverified bool  `json:"unverified"`
	SizeBytes  int64 `json:"size_bytes"`
}

// Branch is one that descends from a version of the table being cleaned.
type Branch struct {
	Name              string `json:"name"`
	ReferencedVersion uint64 `json:"referenced_version"`
	// CleanupCandidate says that the branch would be cleaned first.
	CleanupCandidate bool `json:"cleanup_candidate"`
}
