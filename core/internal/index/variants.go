package index

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// checkOneVariant refuses segments of one type that readers cannot search together.
func (v *view) checkOneVariant(ctx context.Context, entries []*entry) error {
	var first string
	for _, e := range entries {
		if e.kind == nil || e.kind.SearchedAs == nil {
			return nil
		}
		opened, err := v.open(e.IndexMetadata)
		var variant string
		if err == nil {
			variant, err = e.kind.SearchedAs(ctx, opened)
		}
		if err != nil {
			return inIndex(e.Name, err)
		}
		if first == "" {
			first = variant
		} else if variant != first {
			return errs.New(errs.Invalid, "the segments of one index cannot mix %s and %s", first, variant)
		}
	}
	return nil
}
