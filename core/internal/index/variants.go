package index

import (
	"context"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// checkOneVariant refuses segments of one type that readers cannot search together.
func (v *view) checkOneVariant(ctx context.Context, entries []*entry) error {
	var first string
	for _, e := range entries {
		if e.kind == nil || e.kind.Variants == nil {
			return nil
		}
		name, details, err := v.describeType(ctx, e)
		if err != nil {
			return err
		}
		if variant := fmt.Sprint(name, " by ", details["metric_type"]); first == "" {
			first = variant
		} else if variant != first {
			return errs.New(errs.Invalid, "the segments of one index cannot mix %s and %s", first, variant)
		}
	}
	return nil
}
