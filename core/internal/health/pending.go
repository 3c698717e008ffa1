package health

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Inspect pictures one version of a table.
func Inspect(context.Context, *table.Snapshot, *compact.Options) (Inspection, error) {
	return Inspection{}, errs.New(errs.Unsupported, "inspect is not implemented yet")
}

// Verify checks one version of a table.
func Verify(context.Context, *table.Snapshot, VerifyOptions, work.Resources, func(work.Progress)) (Verification, error) {
	return Verification{}, errs.New(errs.Unsupported, "verify is not implemented yet")
}
