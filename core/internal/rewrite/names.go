package rewrite

import (
	"fmt"
	"regexp"

	"github.com/google/uuid"
)

// NewFileName starts with random binary digits, as stock's names do, which spreads load on object stores.
// It is a UUID of version 8, where theirs and those of our first release are of version 4. A label is hexadecimal digits.
func NewFileName(label string) string {
	id := uuid.New()
	if id[6] = id[6]&0x0f | 0x80; label != "" {
		label = "-" + label
	}
	return fmt.Sprintf("%08b%08b%08b%x%s.lance", id[0], id[1], id[2], id[3:], label)
}

var ownName = regexp.MustCompile(`^[01]{24}[0-9a-f]{6}8[0-9a-f]{19}(?:-([0-9a-f]+))?\.lance$`)

// IsKnownSound says whether a data file's name shows that we wrote it, and so that it has no scan.Fragment.Damage.
func IsKnownSound(name string) bool { return ownName.MatchString(name) }

// LabelOf returns the label in a data file's name, if it has one.
func LabelOf(name string) string {
	if match := ownName.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}
