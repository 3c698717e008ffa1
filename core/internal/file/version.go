package file

import (
	"fmt"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Version is a Lance file format that we read and write.
type Version uint8

// The values are the minor version numbers.
const (
	V2_0 Version = iota
	V2_1
	V2_2
)

// ParseVersion reads a data_storage_version, aliases included.
func ParseVersion(name string) (Version, error) {
	switch strings.ToLower(name) {
	case "2.0", "0.3":
		return V2_0, nil
	case "2.1":
		return V2_1, nil
	case "2.2", "stable":
		return V2_2, nil
	case "0.1", "legacy":
		return 0, unsupportedVersion("0.1 (legacy)")
	case "2.3", "next":
		return 0, unsupportedVersion("2.3")
	}
	return 0, errs.New(errs.Invalid, "unknown data storage version %q: use 2.0, 2.1 or 2.2", name)
}

// VersionOf reads the two numbers of a file's footer or of its entry in a manifest.
func VersionOf(major, minor uint32) (Version, error) {
	switch {
	case major == 2 && minor <= uint32(V2_2):
		return Version(minor), nil
	case major == 0 && minor == 3:
		return V2_0, nil
	case major == 0 && minor < 3:
		return 0, unsupportedVersion("0.1 (legacy)")
	}
	return 0, unsupportedVersion(fmt.Sprintf("%d.%d", major, minor))
}

func unsupportedVersion(name string) error {
	return errs.New(errs.Unsupported, "file format %s is not supported: only 2.0, 2.1 and 2.2 are", name)
}

// Numbers returns the version as a manifest's file entry holds it.
func (v Version) Numbers() (major, minor uint32) { return 2, uint32(v) }

func (v Version) String() string { return fmt.Sprintf("2.%d", uint8(v)) }
