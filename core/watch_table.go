package core

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/namespace"
)

const (
	// longestBackoff is the most that a failing table waits, unless the interval is longer.
	longestBackoff = time.Hour
	mostSamples    = 60
	mostWarnings   = 8
	// A warning that still holds comes again with the daily cleanup.
	warningLife = 25 * time.Hour
)

// watchedTable is guarded by its watcher's mutex.
type watchedTable struct {
	root    *watchedRoot
	options *MaintainOptions
	record  record
	// activity is TableWaiting or TableWorking, or empty.
	activity             string
	seen, ended, retryAt time.Time
	warnings             recentWarnings
	// status lacks what Status derives.
	status TableStatus
}

func newWatchedTable(root *watchedRoot, found *namespace.Found, options *WatchOptions) *watchedTable {
	id := found.ID[min(len(found.ID), len(root.root.Database)):]
	if len(id) == 0 {
		id = []string{strings.TrimSuffix(path.Base(root.String()), ".lance")}
	}
	return &watchedTable{root: root, options: options.forID(id), status: TableStatus{Root: root.String(), Name: strings.Join(id, "/"), URI: found.URI}}
}

func (t *watchedTable) isBusy() bool { return t.activity != "" }

// watchedRun is what came of one turn.
type watchedRun struct {
	report MaintainReport
	err    error
	record record
	// before and after are nil if the table could not be sized up.
	before, after *Summary
	unindexed     uint64
	written       int64
	elapsed       time.Duration
}

func (w *Watcher) maintain(ctx context.Context, t *watchedTable, c *candidate) {
	w.mutex.Lock()
	t.activity = TableWorking
	run, options, start := watchedRun{record: t.record}, *t.options, time.Now()
	w.mutex.Unlock()
	w.allot(&options.Compaction, c.isLarge)
	key := keyOf(t.root, c.Found)
	run.report, run.err = withDataset(WithWarnings(ctx, w.warner(&t.warnings, "table", key)), w.schedule, c, func(ctx context.Context, d *Dataset) (MaintainReport, error) {
		// Each of the settings was checked alone, and not together with the others that match.
		if err := options.check(); err != nil {
			return MaintainReport{}, err
		}
		var progress tally
		run.before = summaryOf(ctx, d)
		report, err := run.record.maintain(ctx, d, c.Found, options, &progress)
		run.after, run.unindexed, run.written = summaryOf(ctx, d), unindexedRows(ctx, d.snapshot.Load()), progress.total.BytesWritten
		return report, err
	})
	if run.elapsed = time.Since(start); ctx.Err() != nil || errors.Is(run.err, namespace.ErrGone) {
		run.err = nil
	}
	if errors.Is(c.err, namespace.ErrGone) {
		// A deregistered table keeps its files, and must not be opened at each poll.
		run.record = record{Settled: c.Head.Stamp, IsOff: true, Cleanup: cleanup.DueAfterChange(c.Head.Version)}
	}
	w.tell(key, run, w.note(t, run))
}

func summaryOf(ctx context.Context, d *Dataset) *Summary {
	if summary, err := d.Summary(ctx); err == nil {
		return &summary
	}
	return nil
}

// note returns how long the table is left alone after a failure.
func (w *Watcher) note(t *watchedTable, run watchedRun) (backoff time.Duration) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	s := &t.status
	t.activity, t.record, t.ended = "", run.record, time.Now()
	if run.err != nil {
		s.Failures++
		s.Error, w.totals.Failures = run.err.Error(), w.totals.Failures+1
		backoff = max(w.options.Interval, min(longestBackoff, min(w.options.Interval, longestBackoff)<<min(s.Failures, 20)))
	} else {
		s.Failures, s.Error = 0, ""
	}
	t.retryAt = t.ended.Add(backoff)
	if run.report.Changed() {
		s.LastAction, s.LastActionAt = actionText(run.report), t.ended
		w.totals.Runs++
	}
	for _, step := range run.report.Steps {
		if step.Status == StatusConflict {
			w.totals.Conflicts++
		} else if step.Stats != nil {
			w.totals.BytesRemoved += step.Stats.BytesRemoved
		}
	}
	s.BytesWritten, w.totals.BytesWritten = s.BytesWritten+run.written, w.totals.BytesWritten+run.written
	if run.before != nil && run.after != nil {
		s.Summary, s.UnindexedRows = *run.after, run.unindexed
		s.addSample(TableSample{t.ended.Add(-run.elapsed), run.before.Fragments, 0})
		s.addSample(TableSample{t.ended, run.after.Fragments, run.written})
	}
	return backoff
}

func (s *TableStatus) addSample(sample TableSample) {
	if last := len(s.History) - 1; last < 0 || s.History[last].Fragments != sample.Fragments || sample.BytesWritten > 0 {
		s.History = append(s.History[max(0, len(s.History)+1-mostSamples):], sample)
	}
}

func actionText(report MaintainReport) string {
	var parts []string
	for _, step := range report.Steps {
		switch {
		case step.Status != StatusDone:
		case step.Metrics != nil && step.Metrics.FragmentsRemoved > 0:
			parts = append(parts, fmt.Sprintf("fragments: %d rewritten as %d", step.Metrics.FragmentsRemoved, step.Metrics.FragmentsAdded))
		case step.Metrics != nil:
			parts = append(parts, fmt.Sprintf("fragments: %d repacked", step.Metrics.FilesAdded))
		case step.Indices != nil:
			parts = append(parts, "indexes: "+strings.Join(step.Indices.Changed, ", "))
		case step.Stats != nil:
			parts = append(parts, fmt.Sprintf("old versions: %d removed", step.Stats.OldVersions))
		}
	}
	return strings.Join(slices.Compact(parts), "; ")
}

func (w *Watcher) tell(key string, run watchedRun, backoff time.Duration) {
	if run.report.Changed() {
		w.log.Info("maintained", "table", key, "version", run.report.Version, "action", actionText(run.report),
			"bytes_written", run.written, "seconds", run.elapsed.Round(time.Millisecond).Seconds())
	}
	for _, step := range run.report.Steps {
		if step.Status == StatusConflict {
			w.log.Info("conflict", "table", key, "step", step.Name, "error", step.Error)
		}
	}
	if run.err != nil {
		w.log.Error("table failed", "table", key, "error", run.err.Error(), "retry_in", backoff.String())
	}
}

// recentWarnings are the last few that differ, oldest first.
type recentWarnings []recentWarning

type recentWarning struct {
	message string
	at      time.Time
}

func (r *recentWarnings) add(message string) (isNew bool) {
	isNew = !slices.Contains(r.messages(), message)
	*r = slices.DeleteFunc(*r, func(each recentWarning) bool { return each.message == message })
	*r = append((*r)[max(0, len(*r)+1-mostWarnings):], recentWarning{message, time.Now()})
	return isNew
}

func (r *recentWarnings) messages() []string {
	messages := []string{}
	for _, each := range *r {
		if time.Since(each.at) < warningLife {
			messages = append(messages, each.message)
		}
	}
	return messages
}
