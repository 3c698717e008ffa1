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

// RunIfDue is Run for a cleanup that is repeated often. Each reads every kept manifest, so one that leaves a long history
// is followed by a pause, in which the same cleanup fails with ErrNotDue.
func RunIfDue(ctx context.Context, snapshot *table.Snapshot, options Options, warn func(message string)) (Stats, error) {
	text, err := options.all().MarshalJSON()
	if err != nil || !options.mayPause() {
		return Run(ctx, snapshot, options, warn)
	}
	this := lastCleanup{time.Now(), snapshot.Version(), fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(text, options.leastAge)))}
	var last lastCleanup
	// A record that cannot be read is none.
	if stored, err := snapshot.Table.Store.ReadAll(ctx, lastCleanupPath); err == nil && json.Unmarshal(stored, &last) == nil {
		if due := last.Began.Add(options.pause(last, this)); !this.Began.Before(last.Began) && this.Began.Before(due) {
			return Stats{}, fmt.Errorf("%w before %s, since the history is long and was cleaned at %s; the call cleanup runs at once",
				ErrNotDue, due.UTC().Format(time.RFC3339), last.Began.UTC().Format(time.RFC3339))
		}
	}
	j := &job{remover: remover{options: options}, warn: warn}
	stats, err := j.run(ctx, snapshot)
	if err == nil && stats.FailedDeletes == 0 && j.manifests-stats.OldVersions >= longHistory {
		// Without it, the next cleanup only runs sooner.
		record, _ := json.Marshal(this)
		_ = snapshot.Table.Store.Put(ctx, lastCleanupPath, record)
	}
	return stats, err
}

// mayPause is false for options that name particular versions or files.
func (o *Options) mayPause() bool {
	isParticular := o.Versions != nil || o.BeforeVersion != nil || o.BeforeTimestampMillis != nil || valueOr(o.DeleteUnverified, false)
	age, hasAge := o.youngestAge()
	return !isParticular && (age > 0 || !hasAge)
}

func (o *Options) pause(last, this lastCleanup) time.Duration {
	switch age, hasAge := o.youngestAge(); {
	case last.Options != this.Options || last.Version > this.Version:
		return 0
	case hasAge:
		return min(longestPause, age/pausesPerAge)
	case last.Version == this.Version:
		return longestPause
	}
	return 0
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
