package health

// VerifyOptions steer Verify. The zero value is the default.
type VerifyOptions struct {
	// Deep also decodes every live value of every column.
	Deep bool `json:"deep"`
	// MaxFindings bounds each of the two lists of findings. Zero means 100.
	MaxFindings int `json:"max_findings"`
}

// Verification is what Verify found.
type Verification struct {
	Version uint64 `json:"version"`
	// OK says that there is no fault. Something may still be unchecked.
	OK bool `json:"ok"`
	// These count what was examined. Rows are live rows.
	Fragments     int64  `json:"fragments"`
	Rows          uint64 `json:"rows"`
	DataFiles     int64  `json:"data_files"`
	DeletionFiles int64  `json:"deletion_files"`
	IndexSegments int64  `json:"index_segments"`
	// Faults are the first of FaultCount, in an order that depends only on the table.
	Faults     []Finding `json:"faults"`
	FaultCount int64     `json:"fault_count"`
	// Unchecked are the first of UncheckedCount things that this library cannot judge.
	Unchecked      []Finding `json:"unchecked"`
	UncheckedCount int64     `json:"unchecked_count"`
}

// Finding is a fault, or something that could not be checked.
type Finding struct {
	// Check is a stable word for programs: "manifest", "data_file", "blob", "deletion_file", "row_ids" or "index".
	Check string `json:"check"`
	// FragmentID and Index say where it is, if it is in one.
	FragmentID *uint64 `json:"fragment_id"`
	Index      *string `json:"index"`
	// Message is for people. It names the file, if there is one.
	Message string `json:"message"`
}
