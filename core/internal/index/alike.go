package index

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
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

// earlier offers some segments to a build that will stand in for them. While a remap is deferred, the addresses
// in a segment may not be those of the fragments that it covers.
func (v *view) earlier(entries []*entry) (offered []segment.Earlier, _ error) {
	claimed := roaring.New()
	for _, e := range entries {
		serves := roaring.AndNot(roaring.And(e.covered, v.live), claimed)
		if len(v.deferred) > 0 || e.stored == nil || serves.IsEmpty() {
			continue
		}
		opened, err := v.open(e.IndexMetadata)
		if err != nil {
			return nil, err
		}
		claimed.Or(serves)
		offered = append(offered, segment.Earlier{Segment: opened, Fragments: serves})
	}
	return offered, nil
}
