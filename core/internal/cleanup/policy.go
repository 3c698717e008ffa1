package cleanup

import (
	"math/big"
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
	// thinning has the keep_one rules, youngest first. Their ages count back from anchor, not from now.
	thinning []Rule
	anchor   moment
	// retention is that of the options.
	retention *policy
}

// moment is a version and the time of its commit.
type moment struct {
	version   uint64
	committed time.Time
}

func (o *Options) selectsVersions() bool {
	return o.selectsByAge() || o.RetainVersions != nil || o.Versions != nil || o.BeforeVersion != nil || o.KeepOne != nil || o.Policy != nil
}

func (o *Options) selectsByAge() bool { return o.OlderThan != nil || o.BeforeTimestampMillis != nil }

// thinningRules returns the keep_one rules, in whichever way they were given.
func (o *Options) thinningRules() []Rule {
	if o.KeepOne != nil {
		return []Rule{{RuleKeepOne, *o.KeepOne, valueOr(o.KeepOneOlderThan, leastThinningAge)}}
	}
	return slices.DeleteFunc(slices.Clone(o.Policy), func(rule Rule) bool { return rule.Type != RuleKeepOne })
}

// newPolicy takes checked options, and the table's versions in rising order.
func newPolicy(options Options, versions []uint64, anchor moment) *policy {
	if !options.selectsVersions() {
		options.OlderThan = new(defaultAge)
	} else if last := len(options.Policy) - 1; last >= 0 && options.Policy[last].Type == RuleRemoveAll {
		options.OlderThan = new(options.Policy[last].OlderThan)
	}
	options.Versions = slices.Sorted(slices.Values(options.Versions))
	p := &policy{Options: options, now: time.Now(), thinning: options.thinningRules(), anchor: anchor}
	if retain := options.RetainVersions; retain != nil && *retain < int64(len(versions)) {
		p.firstRetained = versions[int64(len(versions))-*retain]
	}
	if options.retention != nil {
		p.retention = newPolicy(*options.retention, versions, anchor)
	}
	return p
}

// selects says whether a version is to go, unless it is the one that its interval keeps.
func (p *policy) selects(at moment) bool {
	_, listed := slices.BinarySearch(p.Versions, at.version)
	return (p.RetainVersions == nil || at.version < p.firstRetained) &&
		(p.Versions == nil || listed) &&
		(p.BeforeVersion == nil || at.version < uint64(*p.BeforeVersion)) &&
		p.isOlder(at, p.leastAge) &&
		(p.retention == nil || p.retention.selects(at)) &&
		(p.expires(at) || p.ruleFor(at) >= 0)
}

// isOlder takes an age of zero to select even what a writer with a fast clock has committed.
func (p *policy) isOlder(at moment, age time.Duration) bool {
	return age == 0 || at.committed.Before(p.now.Add(-age))
}

// expires says whether a version is too old even for thinning to keep.
func (p *policy) expires(at moment) bool {
	if !p.selectsByAge() {
		return len(p.thinning) == 0
	}
	return p.isOlder(at, valueOr(p.OlderThan, 0)) &&
		(p.BeforeTimestampMillis == nil || at.committed.Before(time.UnixMilli(*p.BeforeTimestampMillis)))
}

// ruleFor returns the place of the last keep_one rule whose age a version has, or -1.
func (p *policy) ruleFor(at moment) int {
	for i, rule := range slices.Backward(p.thinning) {
		if at.version < p.anchor.version && at.committed.Before(p.anchor.committed.Add(-rule.OlderThan)) {
			return i
		}
	}
	return -1
}

// samples returns those that thinning keeps of some selected versions, which are in rising order:
// the newest in each interval of each rule.
func (p *policy) samples(selected []moment) (versions []uint64) {
	type interval struct {
		rule   int
		number string
	}
	newest := map[interval]moment{}
	for _, at := range selected {
		if p.expires(at) {
			continue
		}
		rule := p.ruleFor(at)
		key := interval{rule, intervalNumber(at.committed, p.thinning[rule].PerInterval)}
		if other, taken := newest[key]; !taken || !at.committed.Before(other.committed) {
			newest[key] = at
		}
	}
	for _, at := range newest {
		versions = append(versions, at.version)
	}
	if p.retention != nil {
		versions = append(versions, p.retention.samples(selected)...)
	}
	return versions
}

// intervalNumber counts from the Unix epoch, where Time.Truncate counts from the year 1.
func intervalNumber(at time.Time, width time.Duration) string {
	nanos := big.NewInt(at.Unix())
	nanos.Mul(nanos, big.NewInt(int64(time.Second))).Add(nanos, big.NewInt(int64(at.Nanosecond())))
	return nanos.Div(nanos, big.NewInt(int64(width))).String()
}

// isAbandoned says whether a file that no version names is taken to be no running writer's.
func (p *policy) isAbandoned(modified time.Time) bool {
	return valueOr(p.DeleteUnverified, false) || !modified.IsZero() && modified.Before(p.now.Add(-unverifiedAge))
}
