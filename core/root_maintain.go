package core

import (
	"cmp"
	"context"
	"fmt"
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

// leastTurn is the shortest part of max_duration that a table is held to, so that it gets something done.
const leastTurn = 10 * time.Second

// Maintain runs [Dataset.Maintain] on each table, several at once and the neediest first. The outcomes and the error are as
// in [ForEachUnder], and an outcome with an error still has the report, if the table could be opened.
//
// num_threads, memory_limit and max_duration bound all the tables together, and progress adds them up.
// A table's own retention wins where it is the longer one, unless the options override it.
func (r *Root) Maintain(ctx context.Context, options MaintainOptions, progress ProgressFunc) (_ []TableOutcome[MaintainReport], err error) {
	defer errs.Recover(&err)
	if err := options.check(); err != nil {
		return nil, err
	}
	p := &pass{options: options, started: time.Now(), warn: r.warner(ctx), progress: tally{report: progress}}
	if !options.SkipCleanup {
		cleanup.WarnOfBareAge(options.Cleanup.internal(), p.warn)
	}
	found, err := r.root.Scan(ctx, p.warn)
	if err != nil {
		return nil, err
	}
	p.schedule, p.outcomes = newSchedule(r.engine, options.Compaction.internal().Resources()), outcomesFor[MaintainReport](found)
	cache := newRecordCache(r.root, found, options)
	p.records = cache.read(ctx)
	p.run(ctx, found)
	cache.write(ctx, p.records)
	if late := p.late.Load(); late > 0 {
		p.warn(fmt.Sprintf("max_duration ended before the turn of %d of the %d tables of %s", late, len(found), r))
	}
	return conclude(ctx, r, p.outcomes)
}

// ByNeed lists the tables in the order in which Maintain would take them, each with a number that grows with its need.
// It fails only if the root cannot be searched.
func (r *Root) ByNeed(ctx context.Context, options MaintainOptions) (_ []TableOutcome[float64], err error) {
	defer errs.Recover(&err)
	if err := options.check(); err != nil {
		return nil, err
	}
	found, err := r.root.Scan(ctx, r.warner(ctx))
	if err != nil {
		return nil, err
	}
	outcomes := outcomesFor[float64](found)
	for i, c := range openAll(ctx, found, func(ctx context.Context, _ int, snapshot *table.Snapshot) (need, error) {
		return needOf(ctx, snapshot, options), nil
	}) {
		outcomes[i].Value, outcomes[i].Err = c.score, c.err
	}
	outcomes, _ = conclude(ctx, r, outcomes)
	slices.SortStableFunc(outcomes, func(a, b TableOutcome[float64]) int { return cmp.Compare(b.Value, a.Value) })
	return outcomes, ctx.Err()
}

// pass is one call of Root.Maintain.
type pass struct {
	*schedule
	options  MaintainOptions
	started  time.Time
	warn     func(message string)
	progress tally
	// outcomes and records parallel the tables.
	outcomes []TableOutcome[MaintainReport]
	records  []record
	late     atomic.Int64
}

func (p *pass) run(ctx context.Context, all []namespace.Found) {
	var changed []namespace.Found
	var places []int
	for i, found := range all {
		if p.records[i].isIdle(&found) {
			p.outcomes[i].Value, p.outcomes[i].Err = p.records[i].idleReport(found.Head.Version), nil
		} else {
			changed, places = append(changed, found), append(places, i)
		}
	}
	candidates := openAll(ctx, changed, func(ctx context.Context, _ int, snapshot *table.Snapshot) (need, error) {
		return needOf(ctx, snapshot, p.options), nil
	})
	needy := 0
	turns := make([]work.Turn, len(candidates))
	for i, c := range candidates {
		if c.score > 0 {
			needy++
		}
		turns[i] = c.turn(ctx, func(share float64) { p.take(ctx, c, places[i], share, needy <= 1) })
	}
	p.lanes.Add(turns)
	p.lanes.Wait()
}

func (p *pass) take(ctx context.Context, c *candidate, place int, share float64, isAlone bool) {
	outcome, options, start := &p.outcomes[place], p.options, time.Now()
	if !isAlone {
		p.allot(&options.Compaction, c.isLarge)
	}
	if limit := options.Compaction.MaxDuration; limit != nil && !options.DryRun {
		left := *limit - time.Since(p.started)
		if left <= 0 && c.err == nil && len(c.ID) > 0 {
			p.late.Add(1)
			outcome.Value, outcome.Err = uniformReport(c.Head.Version, StatusSkipped, errOutOfTime.Error()), nil
			return
		} else if c.isLarge {
			left = min(left, max(leastTurn, time.Duration(float64(left)*share)))
		}
		options.Compaction.MaxDuration = new(max(0, left))
	}
	outcome.Value, outcome.Err = withDataset(WithWarnings(ctx, naming(c.Found, p.warn)), p.schedule, c, func(ctx context.Context, d *Dataset) (MaintainReport, error) {
		return p.records[place].maintain(ctx, d, c.Found, options, &p.progress)
	})
	outcome.Elapsed = time.Since(start)
}

// tally adds up the progress of many jobs.
type tally struct {
	mutex  sync.Mutex
	total  Progress
	report ProgressFunc
}

func (t *tally) forJob() ProgressFunc {
	var last Progress
	return func(now Progress) {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.total.RowsDone += now.RowsDone - last.RowsDone
		t.total.RowsTotal += now.RowsTotal - last.RowsTotal
		t.total.BytesWritten += now.BytesWritten - last.BytesWritten
		t.total.TasksDone += now.TasksDone - last.TasksDone
		t.total.TasksTotal += now.TasksTotal - last.TasksTotal
		if last = now; t.report != nil {
			t.report(t.total)
		}
	}
}
