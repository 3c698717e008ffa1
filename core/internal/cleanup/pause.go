package cleanup

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/table"
)

// ErrNotDue marks a cleanup that did not run, since the same one has run a short while ago.
var ErrNotDue = errors.New("the cleanup is not due")

const (
	// lastCleanupPath has a lastCleanup. It is only a cache: anyone may remove it.
	lastCleanupPath = "_lancecompact/last_cleanup/v1"
	// longHistory is the number of kept versions from which reading them all costs more than the rest of a small run.
	longHistory = 64
	// pausesPerAge bounds how much longer than asked a version is kept, and so does longestPause.
	pausesPerAge = 14
	longestPause = day
)

// lastCleanup records a complete cleanup that left a long history.
type lastCleanup struct {
	Began   time.Time `json:"began"`
	Version uint64    `json:"version"`
	Options string    `json:"options"`
}

// Due says when a cleanup is next worth running: if the table stays at its version, and if it does not.
// The zero value means now.
type Due struct {
	Version   uint64    `json:"version"`
	IfSame    time.Time `json:"if_same"`
	IfChanged time.Time `json:"if_changed"`
}

// At gives the time for a table that is now at some version.
func (d Due) At(version uint64) time.Time {
	if version == d.Version {
		return d.IfSame
	}
	return d.IfChanged
}

// IsPlausible is false for one that a clock ahead of ours has set.
func (d Due) IsPlausible() bool {
	return max(time.Until(d.IfSame), time.Until(d.IfChanged)) <= longestPause
}

// DueAfterChange is for a cleanup that has nothing to gain until the table changes, but for files that no version names.
func DueAfterChange(version uint64) Due {
	return Due{Version: version, IfSame: time.Now().Add(longestPause)}
}

// RunIfDue is Run for a cleanup that is repeated often. Each reads every kept manifest, so one that leaves a long history
// is followed by a pause, in which the same cleanup fails with ErrNotDue. A caller that remembers may heed Due too.
func RunIfDue(ctx context.Context, snapshot *table.Snapshot, options Options, warn func(message string)) (Stats, Due, error) {
	text, err := options.all().MarshalJSON()
	if err != nil {
		return Stats{}, Due{}, err
	}
	this := lastCleanup{time.Now(), snapshot.Version(), fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(text, options.leastAge)))}
	if last, isKnown := options.readLast(ctx, snapshot, this); isKnown {
		if due := options.dueAfter(last, longHistory); this.Began.Before(due.At(this.Version)) {
			return Stats{}, due, fmt.Errorf("%w before %s, since the history is long and was cleaned at %s; the call cleanup runs at once",
				ErrNotDue, due.At(this.Version).UTC().Format(time.RFC3339), last.Began.UTC().Format(time.RFC3339))
		}
	}
	j := &job{remover: remover{options: options}, warn: warn}
	stats, err := j.run(ctx, snapshot)
	if err != nil || stats.FailedDeletes > 0 {
		return stats, Due{}, err
	}
	kept := j.manifests - stats.OldVersions
	if kept >= longHistory && options.mayPause() {
		// Without it, the next cleanup only runs sooner.
		record, _ := json.Marshal(this)
		_ = snapshot.Table.Store.Put(ctx, lastCleanupPath, record)
	}
	return stats, options.dueAfter(this, kept), nil
}

// readLast takes a record that cannot be read, or is of other options or of another history, for none.
func (o *Options) readLast(ctx context.Context, snapshot *table.Snapshot, this lastCleanup) (last lastCleanup, isKnown bool) {
	if !o.mayPause() {
		return last, false
	}
	stored, err := snapshot.Table.Store.ReadAll(ctx, lastCleanupPath)
	return last, err == nil && json.Unmarshal(stored, &last) == nil &&
		last.Options == this.Options && last.Version <= this.Version && !this.Began.Before(last.Began)
}

// dueAfter takes a cleanup, and the number of versions that it kept.
func (o *Options) dueAfter(last lastCleanup, kept int64) Due {
	due := Due{Version: last.Version, IfSame: last.Began.Add(longestPause)}
	if age, _ := o.youngestAge(); age > 0 && o.mayPause() {
		if due.IfChanged = last.Began.Add(min(longestPause, age/pausesPerAge)); kept > 1 {
			due.IfSame = due.IfChanged
		}
	}
	return due
}

// mayPause is false for options that name particular versions or files.
func (o *Options) mayPause() bool {
	isParticular := o.Versions != nil || o.BeforeVersion != nil || o.BeforeTimestampMillis != nil || valueOr(o.DeleteUnverified, false)
	age, hasAge := o.youngestAge()
	return !isParticular && (age > 0 || !hasAge)
}

// youngestAge is the least that a version must have to be removed, if its age matters.
func (o *Options) youngestAge() (age time.Duration, hasAge bool) {
	age, hasAge = valueOr(o.OlderThan, defaultAge), o.OlderThan != nil || !o.selectsVersions()
	for _, rule := range append(o.thinningRules(), o.Policy...) {
		if !hasAge || rule.OlderThan < age {
			age, hasAge = rule.OlderThan, true
		}
	}
	if !hasAge {
		return o.leastAge, o.leastAge > 0
	}
	return max(age, o.leastAge), true
}
