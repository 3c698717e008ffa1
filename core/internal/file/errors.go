package file

import (
	"encoding/binary"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

var le = binary.LittleEndian

func corrupt(format string, args ...any) error {
	return errs.New(errs.Corrupt, "corrupt file: "+format, args...)
}

func unsupported(format string, args ...any) error {
	return errs.New(errs.Unsupported, format+" is not supported", args...)
}
