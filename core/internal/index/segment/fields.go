package segment

import (
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// CheckOnePerRow refuses a field that lies in a list or a blob, or is a blob.
func CheckOnePerRow(field *schema.Field) error {
	for at := field; at != nil; at = at.Parent {
		if at.IsLegacyBlob() || at.IsBlobV2() {
			return errs.New(errs.Invalid, "column %q is a blob, which cannot be indexed", at.Path())
		}
		if at != field && !at.IsStruct() {
			return errs.New(errs.Invalid, "column %q is inside a list, so it cannot have this index", field.Path())
		}
	}
	return nil
}
