// Package release names the releases of stock Lance. A table's application often runs an older one than the newest,
// and must be able to read whatever we write.
package release

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Version is a major and a minor number. Later releases compare greater.
type Version uint32

const minorsPerMajor = 1000

// The releases at which something that we write changed.
const (
	Unknown Version = 0

	V0_25 Version = 25
	V0_29 Version = 29
	V0_30 Version = 30
	V0_36 Version = 36
	V0_38 Version = 38
	// lastOfZero is the last release before 1.0.
	lastOfZero Version = 39

	V4  Version = 4 * minorsPerMajor
	V6  Version = 6 * minorsPerMajor
	V7  Version = 7 * minorsPerMajor
	V8  Version = 8 * minorsPerMajor
	V9  Version = 9 * minorsPerMajor
	V11 Version = 11 * minorsPerMajor
	V13 Version = 13 * minorsPerMajor
	V14 Version = 14 * minorsPerMajor
	V15 Version = 15 * minorsPerMajor

	// Newest is the latest release that we know.
	Newest = V15
	// Assumed is the reader of a table that gives no sign of one. Lance 15 reads all that it reads.
	Assumed = V14
)

var pattern = regexp.MustCompile(`^(?i:\s*(?:(?:py)?lance\s*(?:==)?\s*)?v?(\d{1,3})(?:\.(\d{1,3})(?:\.\d+(?:[-+.a-z][-+.\w]*)?)?)?\s*)$`)

// Parse reads a version such as "4", "0.38.3" or "15.0.0-beta.1".
func Parse(text string) (Version, error) {
	parts := pattern.FindStringSubmatch(text)
	if parts == nil {
		return Unknown, errs.New(errs.Invalid, "%q is not a version of Lance, such as 10.0.0", text)
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	version := Version(major*minorsPerMajor + minor)
	if major == 0 && (version == Unknown || version > lastOfZero) {
		return Unknown, errs.New(errs.Invalid, "Lance has no release %q: give the version of Lance, not that of LanceDB", text)
	}
	return version, nil
}

func (v Version) String() string {
	if v%minorsPerMajor == 0 {
		return strconv.Itoa(int(v / minorsPerMajor))
	}
	return fmt.Sprintf("%d.%d", v/minorsPerMajor, v%minorsPerMajor)
}

// Oldest returns the oldest of the versions that are known, or Unknown.
func Oldest(versions ...Version) (oldest Version) {
	for _, v := range versions {
		if v != Unknown && (oldest == Unknown || v < oldest) {
			oldest = v
		}
	}
	return oldest
}

// Span is the releases that write some layout. An end that is Unknown is open.
type Span struct{ First, Last Version }

// Since is the span of a layout that is still written.
func Since(first Version) Span { return Span{First: first} }

// Before is the span of a layout that a release replaced.
func Before(next Version) Span {
	if next > minorsPerMajor && next%minorsPerMajor == 0 {
		return Span{Last: next - minorsPerMajor}
	}
	return Span{Last: next - 1}
}
