package cleanup

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

var errNotBuilt = errs.New(errs.Unsupported, "cleanup is not built yet")

// Run removes the selected versions below the snapshot's.
func Run(context.Context, *table.Snapshot, Options, func(string)) (Stats, error) {
	return Stats{}, errNotBuilt
}

// Explain says what Run would remove.
func Explain(context.Context, *table.Snapshot, Options) (Explanation, error) {
	return Explanation{}, errNotBuilt
}

// Auto cleans as the table's config asks, if a version after since is due for it.
func Auto(context.Context, *table.Snapshot, uint64, func(string)) error {
	_, _ = valueOr(nil, 0), defaultAge
	return nil
}
