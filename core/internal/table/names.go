package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// The folders of a table that hold its versions and their files.
const (
	VersionsFolder     = "_versions"
	TransactionsFolder = "_transactions"
	DeletionsFolder    = "_deletions"
	IndicesFolder      = "_indices"
	DataFolder         = "data"
	// BranchesFolder is in the main table only.
	BranchesFolder = "tree"
)

const (
	// HintPath names a recent version, from which readers on some stores count upwards.
	HintPath = VersionsFolder + "/" + hintName

	manifestSuffix = ".manifest"
	hintName       = "latest_version_hint.json"
)

// naming is how a table names its manifests. It never changes schemes.
type naming bool

const (
	ascending  naming = false
	descending naming = true

	descendingDigits = 20
)

func (n naming) path(version uint64) string {
	if n == descending {
		return fmt.Sprintf("%s/%0*d%s", VersionsFolder, descendingDigits, math.MaxUint64-version, manifestSuffix)
	}
	return fmt.Sprintf("%s/%d%s", VersionsFolder, version, manifestSuffix)
}

// parseManifestName turns down staged and detached manifests, which are in no table's history.
func parseManifestName(name string) (version uint64, scheme naming, ok bool) {
	digits, isManifest := strings.CutSuffix(name, manifestSuffix)
	number, err := strconv.ParseUint(digits, 10, 64)
	if len(digits) == descendingDigits {
		number, scheme = math.MaxUint64-number, descending
	}
	return number, scheme, isManifest && err == nil && number > 0 && number <= math.MaxInt64
}

// ManifestName is what the name of a file in the versions folder says of it.
type ManifestName struct {
	// Version is zero for a detached manifest, which is in no table's history.
	Version uint64
	// IsStaged marks one that was offered to a service that manages versions.
	IsStaged bool
}

// ParseManifestName turns down the names of files that are no manifests.
func ParseManifestName(name string) (parsed ManifestName, ok bool) {
	if stem, id, found := strings.Cut(name, manifestSuffix+"-"); found && uuid.Validate(id) == nil {
		name, parsed.IsStaged = stem+manifestSuffix, true
	}
	if digits, isDetached := strings.CutPrefix(name, "d"); isDetached {
		digits, isManifest := strings.CutSuffix(digits, manifestSuffix)
		_, err := strconv.ParseUint(digits, 10, 64)
		return parsed, isManifest && err == nil
	}
	parsed.Version, _, ok = parseManifestName(name)
	return parsed, ok
}
