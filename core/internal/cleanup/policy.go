package cleanup

import (
	"slices"
	"time"
)

// unverifiedAge is how long a writer may take from writing a file to committing it.
const unverifiedAge = 7 * day

// policy is options as they apply to one table at one moment.
type policy struct {
	Options
	now time.Time
	// firstRetained is the oldest of the versions that RetainVersions keeps.
	firstRetained uint64
}

func (o *Options) selectsVersions() bool {
	return o.OlderThan != nil || o.RetainVersions != nil || o.Versions != nil || o.BeforeVersion != nil || o.BeforeTimestampMillis != nil
}

// newPolicy takes the table's versions in rising order.
func newPolicy(options Options, versions []uint64) *policy {
	if !options.selectsVersions() {
		options.OlderThan = new(defaultAge)
	}
	options.Versions = slices.Sorted(slices.Values(options.Versions))
	p := &policy{Options: options, now: time.Now()}
	if retain := options.RetainVersions; retain != nil && *retain < int64(len(versions)) {
		p.firstRetained = versions[int64(len(versions))-*retain]
	}
	return p
}

func (p *policy) selects(version uint64, committed time.Time) bool {
	_, listed := slices.BinarySearch(p.Versions, version)
	// An age of zero selects even what a writer with a fast clock has committed.
	age := valueOr(p.OlderThan, 0)
	return (age == 0 || committed.Before(p.now.Add(-age))) &&
		(p.RetainVersions == nil || version < p.firstRetained) &&
		(p.Versions == nil || listed) &&
		(p.BeforeVersion == nil || version < uint64(*p.BeforeVersion)) &&
		(p.BeforeTimestampMillis == nil || committed.Before(time.UnixMilli(*p.BeforeTimestampMillis)))
}

// isAbandoned says whether a file that no version names is taken to be no running writer's.
func (p *policy) isAbandoned(modified time.Time) bool {
	return valueOr(p.DeleteUnverified, false) || !modified.IsZero() && modified.Before(p.now.Add(-unverifiedAge))
}
