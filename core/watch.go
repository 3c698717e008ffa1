package core

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/namespace"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Watcher maintains the tables of some roots as they change. All that it remembers can be found again, so it may be killed
// at any time, and several may watch one root. It is safe for concurrent use.
type Watcher struct {
	*schedule
	options WatchOptions
	log     *slog.Logger
	hasRun  atomic.Bool

	// mutex guards the rest, and all that it leads to.
	mutex sync.Mutex
	roots []*watchedRoot
	// tables is keyed by keyOf.
	tables map[string]*watchedTable
	totals WatchTotals
}

type watchedRoot struct {
	*Root
	status   RootStatus
	warnings recentWarnings
}

// NewWatcher checks the options. The jobs keep to the limits of the first root's engine.
func NewWatcher(roots []*Root, options WatchOptions) (_ *Watcher, err error) {
	defer errs.Recover(&err)
	if len(roots) == 0 || slices.Contains(roots, nil) {
		return nil, errs.New(errs.Invalid, "there is no root to watch")
	} else if err := options.Check(); err != nil {
		return nil, err
	}
	options.Interval = cmp.Or(options.Interval, defaultInterval)
	w := &Watcher{
		schedule: newSchedule(roots[0].engine, options.Maintain.Compaction.internal().Resources()), options: options,
		log: cmp.Or(options.Logger, roots[0].engine.logger, slog.Default()), tables: map[string]*watchedTable{},
	}
	for _, root := range roots {
		w.roots = append(w.roots, &watchedRoot{Root: root, status: RootStatus{Name: root.String()}})
	}
	return w, nil
}

// Run watches until ctx ends, and returns once the running jobs have removed their uncommitted files. It can be called once.
// What goes wrong with a root or a table is an event, and no error.
func (w *Watcher) Run(ctx context.Context) error {
	if w.hasRun.Swap(true) {
		return errs.New(errs.Invalid, "a watcher runs only once")
	}
	cleanup.WarnOfBareAge(w.options.Maintain.Cleanup.internal(), func(message string) { w.log.Warn("warning", "warning", message) })
	var polls sync.WaitGroup
	for _, root := range w.roots {
		w.log.Info("watching", "root", root.String(), "interval", w.options.Interval.String())
		polls.Go(func() {
			for ctx.Err() == nil {
				// Watchers that start together must not go on polling together.
				next := time.After(time.Duration(float64(w.options.Interval) * (0.9 + 0.1*rand.Float64())))
				if err := w.poll(ctx, root); ctx.Err() == nil {
					w.notePoll(root, err)
				}
				select {
				case <-next:
				case <-ctx.Done():
				}
			}
		})
	}
	polls.Wait()
	w.lanes.Wait()
	w.log.Info("stopped")
	return nil
}

func (w *Watcher) notePoll(root *watchedRoot, err error) {
	w.mutex.Lock()
	before := root.status.Error
	if root.status.Error = ""; err != nil {
		root.status.Error = err.Error()
	} else {
		root.status.LastPoll = time.Now()
	}
	w.mutex.Unlock()
	if err != nil && before == "" {
		w.log.Error("root failed", "root", root.String(), "error", err.Error())
	} else if err == nil && before != "" {
		w.log.Info("root recovered", "root", root.String())
	}
}

func (w *Watcher) poll(ctx context.Context, root *watchedRoot) (err error) {
	defer errs.Recover(&err)
	began := time.Now()
	found, err := root.root.Scan(ctx, w.warner(&root.warnings, "root", root.String()))
	if err != nil {
		return err
	}
	tables, due, events := w.reconcile(root, found, began)
	for _, event := range events {
		w.log.Info(event[0], "table", event[1])
	}
	var turns []work.Turn
	for i, c := range openAll(ctx, due, func(ctx context.Context, i int, snapshot *table.Snapshot) (need, error) {
		return needOf(ctx, snapshot, *tables[i].options), nil
	}) {
		turns = append(turns, c.turn(ctx, func(float64) { w.maintain(ctx, tables[i], c) }))
	}
	w.lanes.Add(turns)
	return nil
}

// keyOf is the same for a table that two roots have.
func keyOf(root *watchedRoot, found *namespace.Found) string {
	return cmp.Or(found.URI, root.String()+" "+namespace.Quote(found.ID))
}

// reconcile takes a scan and the time at which it began, and marks the tables that are due as waiting.
// The events are for the caller to log, since a slow log must not hold the mutex.
func (w *Watcher) reconcile(root *watchedRoot, all []namespace.Found, began time.Time) (tables []*watchedTable, due []namespace.Found, events [][2]string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, found := range all {
		key := keyOf(root, &found)
		t := w.tables[key]
		if t == nil {
			t = newWatchedTable(root, &found, &w.options)
			if w.tables[key] = t; !root.status.LastPoll.IsZero() {
				events = append(events, [2]string{"table found", key})
			}
		}
		if t.root != root {
			continue
		}
		// What was seen while a run went on may be older than what that run left.
		if t.seen = began; !t.isBusy() && t.ended.Before(began) && !began.Before(t.retryAt) && !t.record.isIdle(&found) {
			t.activity = TableWaiting
			tables, due = append(tables, t), append(due, found)
		}
	}
	for key, t := range w.tables {
		if t.root == root && t.seen != began && !t.isBusy() {
			delete(w.tables, key)
			events = append(events, [2]string{"table gone", key})
		}
	}
	return tables, due, events
}

// warner logs a warning unless it has lately done so.
func (w *Watcher) warner(recent *recentWarnings, about ...any) func(message string) {
	return func(message string) {
		w.mutex.Lock()
		isNew := recent.add(message)
		w.mutex.Unlock()
		if isNew {
			w.log.With(about...).Warn("warning", "warning", message)
		}
	}
}
