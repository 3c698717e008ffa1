package pages

import (
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// ErrTypeMismatch is a page that cannot be one of its column.
var ErrTypeMismatch = Corrupt("a page's encoding does not fit the column's type")

// Corrupt describes damage. The caller names the file.
func Corrupt(format string, args ...any) error {
	return errs.New(errs.Corrupt, "corrupt file: "+format, args...)
}

// Unsupported takes the name of what is not supported.
func Unsupported(format string, args ...any) error {
	return errs.New(errs.Unsupported, format+" is not supported", args...)
}
