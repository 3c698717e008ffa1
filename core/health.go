package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/health"
	"github.com/lancecompact/lancecompact/core/internal/index"
)

// The values of Inspect and Verify. All are plain data with JSON keys, and their lists are never null.
type (
	// Inspection is a picture of one version's health.
	Inspection = health.Inspection
	// SizeBucket is one bar of the histogram of fragment sizes.
	SizeBucket = health.SizeBucket
	// DroppedColumns is the space that dropped or replaced columns hold.
	DroppedColumns = health.DroppedColumns
	// OldVersions is the space that only other versions hold.
	OldVersions = health.OldVersions
	// IndexCoverage says how much of the table an index serves.
	IndexCoverage = index.Coverage
	// CompactionGain is what a compaction would do.
	CompactionGain = health.CompactionGain
	// Unavailable is a part of an Inspection that could not be made, and why.
	Unavailable = health.Unavailable

	// VerifyOptions steer Verify.
	VerifyOptions = health.VerifyOptions
	// Verification is what Verify found.
	Verification = health.Verification
	// Finding is a fault, or something that could not be checked.
	Finding = health.Finding
)

// Inspect pictures the health of d's version, and what a compaction with the given options would gain.
// It reads no rows and writes nothing. A part that cannot be made, such as the gain of a table that Compact
// would refuse, is listed in Unavailable and is no error.
func (d *Dataset) Inspect(ctx context.Context, options CompactionOptions) (_ Inspection, err error) {
	defer errs.Recover(&err)
	return health.Inspect(ctx, d.snapshot.Load(), &options)
}

// Verify checks that the manifest, files, row counts, row ids and indexes of d's version agree. It writes nothing.
// Faults are no error: they are in the result. An error means that the check itself could not finish.
func (d *Dataset) Verify(ctx context.Context, options VerifyOptions, resources Resources, progress ProgressFunc) (_ Verification, err error) {
	defer errs.Recover(&err)
	checked, err := resources.check()
	if err != nil {
		return Verification{}, err
	}
	return health.Verify(ctx, d.snapshot.Load(), options, checked, progress)
}
