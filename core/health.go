package core

import (
	"context"
	"errors"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/health"
)

// Inspect reports the health of d's version, and what a compaction and Maintain would do with the given options.
// It reads no rows and writes nothing. A part that cannot be made, such as the gain of a table that Compact
// would refuse, is listed in Unavailable and is no error.
func (d *Dataset) Inspect(ctx context.Context, options CompactionOptions) (_ Inspection, err error) {
	defer errs.Recover(&err)
	snapshot := d.snapshot.Load()
	upkeep, refusal := MaintainOptions{Compaction: options}.forTable(snapshot.Manifest.Config)
	inspection, err := health.Inspect(ctx, snapshot, options.internal(), upkeep.steps())
	if refusal != nil && err == nil {
		inspection.Upkeep, inspection.UpkeepIsOff = nil, errors.Is(refusal, errSwitchedOff)
		inspection.Unavailable = append(inspection.Unavailable, health.Unavailable{Part: "upkeep", Reason: refusal.Error()})
	}
	return newInspection(inspection), err
}

// Verify checks that the manifest, files, row counts, row ids and indexes of d's version agree. It writes nothing.
// Faults are no error: they are in the result. An error means that the check itself could not finish.
func (d *Dataset) Verify(ctx context.Context, options VerifyOptions, resources Resources, progress ProgressFunc) (_ Verification, err error) {
	defer errs.Recover(&err)
	granted, release, err := d.leaseResources(ctx, resources)
	if err != nil {
		return Verification{}, err
	}
	defer release()
	verification, err := health.Verify(ctx, d.snapshot.Load(), health.VerifyOptions(options), granted, reporter(progress))
	return newVerification(verification), err
}
