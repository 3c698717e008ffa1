// Package labellist is the LABEL_LIST index: a BITMAP of the items of lists, and the set of rows whose list is null.
package labellist

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/bitmap"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// version 1 added the null lists.
const version = 1

// Type is LABEL_LIST.
var Type = segment.Type{
	URL:        "/lance.table.LabelListIndexDetails",
	Name:       "LabelList",
	CheckRemap: func(ctx context.Context, s *segment.Segment) error { return s.CheckKnown(ctx, version, bitmap.Lookup) },
	Remap:      bitmap.Remap,
	// The known versions hold row ids. A later one is not trusted to.
	HoldsAddresses: func(s *segment.Segment) bool { return s.Version > version },
	CheckField:     checkField,
	Build: func(ctx context.Context, job *segment.Build) (segment.Written, error) {
		return segment.Written{Version: version}, bitmap.Build(ctx, job)
	},
	Parameters: bitmap.Parameters,
	Statistics: bitmap.Statistics,
}

func checkField(field *schema.Field) error {
	dataType, err := field.Type()
	if err != nil {
		return err
	}
	if field.IsList() {
		item := field.Children[0]
		if _, ordered := segment.OrderOf(item); ordered || item.LogicalType == "null" {
			return segment.CheckOnePerRow(field)
		}
	}
	return errs.New(errs.Invalid, "a LABEL_LIST index needs a list or large list of items that are not nested, "+
		"but %q has the type %s", field.Path(), dataType)
}
