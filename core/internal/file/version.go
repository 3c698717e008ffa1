package file

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Version is a Lance file format that we read and write. Ask for its Features instead of comparing it with another.
type Version uint8

// Each value is the version's row in formats.
const (
	V2_0 Version = iota
	V2_1
	V2_2
)

// versionNumber is a major and a minor number.
type versionNumber struct{ major, minor uint32 }

func (n versionNumber) String() string { return fmt.Sprintf("%d.%d", n.major, n.minor) }

// ParseVersion reads a data_storage_version, aliases included.
func ParseVersion(name string) (Version, error) {
	lower := strings.ToLower(name)
	for i := range formats {
		if lower == formats[i].number.String() || slices.Contains(formats[i].aliases, lower) {
			return Version(i), nil
		}
	}
	switch lower {
	case "0.1", "legacy":
		return 0, ErrLegacyFormat
	case "2.3", "next":
		return 0, unsupportedVersion("2.3")
	}
	return 0, errs.New(errs.Invalid, "unknown data storage version %q: use %s", name, ListVersions("or"))
}

// VersionOf reads the two numbers of a file's footer or of its entry in a manifest.
func VersionOf(major, minor uint32) (Version, error) {
	number := versionNumber{major, minor}
	for i := range formats {
		if number == formats[i].number || number == formats[i].inFooter {
			return Version(i), nil
		}
	}
	if major == 0 && minor < 3 {
		return 0, ErrLegacyFormat
	}
	return 0, unsupportedVersion(number.String())
}

// ErrLegacyFormat is about the format before 2.0.
var ErrLegacyFormat = unsupportedVersion("0.1 (legacy)")

func unsupportedVersion(name string) error {
	return errs.New(errs.Unsupported, "file format %s is not supported: only %s are", name, ListVersions("and"))
}

// ListVersions names every version for a message, with a word such as "or" before the last.
func ListVersions(conjunction string) string {
	var older []string
	for version := range newestVersion() {
		older = append(older, version.String())
	}
	return fmt.Sprintf("%s %s %s", strings.Join(older, ", "), conjunction, newestVersion())
}

func newestVersion() Version { return Version(len(formats) - 1) }

// Numbers returns the version as a manifest's file entry holds it.
func (v Version) Numbers() (major, minor uint32) {
	return formats[v].number.major, formats[v].number.minor
}

func (v Version) String() string { return formats[v].number.String() }
