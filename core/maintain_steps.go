package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/health"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// maintenance is one call of Maintain.
type maintenance struct {
	dataset         *Dataset
	options         MaintainOptions
	steps           health.Steps
	started         time.Time
	resolvedOptions *compact.Options
	// progress gives each job its ProgressFunc.
	progress func() ProgressFunc
	// cleanupDue may come from an earlier run, and this one's cleanup sets it anew.
	cleanupDue cleanup.Due

	compaction, remap, optimization, cleanup MaintainStep
	failures                                 []error
	// isCurrent says that the dataset was at the latest version when the last step ended.
	isCurrent bool
	// planWarnings are those of the last compaction. An earlier one may warn of what the run then mends.
	planWarnings []string
}

func newMaintenance(d *Dataset, options MaintainOptions, progress func() ProgressFunc) *maintenance {
	unreached := func(name string) MaintainStep { return MaintainStep{Name: name, Status: StatusSkipped} }
	m := &maintenance{
		dataset: new(*d), options: options, progress: progress, started: time.Now(),
		compaction: unreached(StepCompact), remap: unreached(StepRemapIndices), optimization: unreached(StepOptimizeIndices), cleanup: unreached(StepCleanup),
	}
	m.dataset.skipAutoCleanup = true
	return m
}

func (m *maintenance) perform(ctx context.Context) (report MaintainReport, err error) {
	if err = m.refresh(ctx); err == nil {
		m.isCurrent = true
		defer m.dataset.snapshot.Load().CacheSegments()()
		m.options, err = m.options.forTable(m.dataset.snapshot.Load().Manifest.Config)
	}
	switch m.steps = m.options.steps(); {
	case errors.Is(err, errSwitchedOff):
		m.cleanupDue = cleanup.DueAfterChange(m.dataset.Version())
		return uniformReport(m.dataset.Version(), StatusSkipped, err.Error()), nil
	case err != nil:
	case m.options.DryRun:
		report.Plan, err = m.foresee(ctx)
	default:
		m.run(ctx)
		err = cmp.Or(ctx.Err(), m.failure())
	}
	report.Version, report.Steps = m.dataset.Version(), []MaintainStep{m.compaction, m.remap, m.optimization, m.cleanup}
	return report, err
}

// stepFunc does a step's work, adds the result to its outcome, and says whether the table changed.
type stepFunc func(ctx context.Context, outcome *MaintainStep) (changed bool, err error)

// mostPasses bounds how often new segments let further fragments merge, and those further segments.
const mostPasses = 3

func (m *maintenance) run(ctx context.Context) {
	if m.options.Compaction.MemoryLimit == nil {
		budget.RaiseHeapFloor()
	}
	ctx = WithWarnings(ctx, onceEach(m.dataset.warner(ctx)))
	// In tiers the compaction goes first, so that new rows are indexed once, where they end up. Otherwise it would keep
	// indexed and unindexed fragments apart.
	optimizesFirst := m.steps.Indexes != nil && !m.steps.Indexes.Tiered
	if optimizesFirst {
		m.step(ctx, &m.optimization, false, m.optimize)
	}
	for pass := range mostPasses {
		compacted := m.step(ctx, &m.compaction, m.options.SkipCompaction, m.compact)
		m.step(ctx, &m.remap, m.options.SkipIndices, m.catchUp)
		if pass > 0 && !compacted || optimizesFirst && !m.hasLostCoverage() {
			break
		}
		// A budget is for the whole run.
		isSpent := m.compaction.Status == StatusDone && m.resolved().HasBudget()
		if !m.step(ctx, &m.optimization, m.options.SkipIndices, m.optimize) || optimizesFirst || isSpent {
			break
		}
	}
	for _, message := range m.planWarnings {
		m.dataset.warner(ctx)(message)
	}
	if m.options.SkipCleanup {
		m.cleanupDue = cleanup.DueAfterChange(m.dataset.Version())
	}
	m.step(ctx, &m.cleanup, m.options.SkipCleanup, m.clean)
}

func onceEach(warn func(message string)) func(message string) {
	var seen sync.Map
	return func(message string) {
		if _, isRepeated := seen.LoadOrStore(message, true); !isRepeated {
			warn(message)
		}
	}
}

func (m *maintenance) hasLostCoverage() bool {
	return m.compaction.Metrics != nil && len(m.compaction.Metrics.LostCoverage) > 0 || m.remap.Indices != nil && len(m.remap.Indices.LostCoverage) > 0
}

// step runs one, unless it has gone wrong before, and says whether it changed the table.
func (m *maintenance) step(ctx context.Context, outcome *MaintainStep, skip bool, do stepFunc) bool {
	if skip || ctx.Err() != nil || outcome.Error != "" {
		return false
	}
	changed, err := m.onLatest(ctx, outcome, do)
	switch m.isCurrent = err == nil; {
	case err == nil && (changed || outcome.Status == StatusDone):
		outcome.Status = StatusDone
	case err == nil:
		outcome.Status = StatusNothingToDo
	case isAny(err, cleanup.ErrManaged, cleanup.ErrConfig, cleanup.ErrNotDue, errOutOfTime):
		outcome.Status, outcome.Error, outcome.Stats = StatusSkipped, err.Error(), nil
	case KindOf(err) == KindConflict:
		outcome.Status, outcome.Error = StatusConflict, err.Error()
	default:
		outcome.Status, outcome.Error = StatusFailed, err.Error()
		m.failures = append(m.failures, fmt.Errorf("the step %s failed: %w", outcome.Name, err))
	}
	return changed && err == nil
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func (m *maintenance) onLatest(ctx context.Context, outcome *MaintainStep, do stepFunc) (changed bool, err error) {
	defer errs.Recover(&err)
	if err := m.refresh(ctx); err != nil {
		return false, err
	}
	return do(ctx, outcome)
}

func (m *maintenance) refresh(ctx context.Context) error {
	if m.isCurrent {
		return nil
	}
	latest, err := m.dataset.snapshot.Load().Table.Latest(ctx)
	m.dataset.advance(latest)
	return err
}

func (m *maintenance) failure() error {
	if len(m.failures) == 0 {
		return nil
	}
	var lines []string
	for _, failure := range m.failures {
		lines = append(lines, failure.Error())
	}
	return errs.Like(m.failures[0], "%s", strings.Join(lines, "; "))
}

func (m *maintenance) resources() Resources {
	return Resources(m.options.Compaction.internal().Resources())
}

// resolved fills the compaction's options from the table's config, as far as that can be read. The compaction reports the rest.
func (m *maintenance) resolved() *compact.Options {
	if m.resolvedOptions == nil {
		m.resolvedOptions, _ = m.options.Compaction.internal().Resolve(m.dataset.snapshot.Load().Manifest.Config)
	}
	return m.resolvedOptions
}

var errOutOfTime = errors.New("max_duration had ended")

// deadline is zero if there is none.
func (m *maintenance) deadline() time.Time {
	if limit := m.resolved().MaxDuration; limit != nil {
		return m.started.Add(*limit)
	}
	return time.Time{}
}

func (m *maintenance) compact(ctx context.Context, outcome *MaintainStep) (bool, error) {
	options := CompactionOptions(*m.steps.Compaction)
	if deadline := m.deadline(); !deadline.IsZero() {
		options.MaxDuration = new(max(0, time.Until(deadline)))
	}
	m.planWarnings = nil
	ctx = WithWarnings(ctx, func(message string) { m.planWarnings = append(m.planWarnings, message) })
	metrics, err := m.dataset.Compact(ctx, options, m.progress())
	changed := metrics.Changed()
	if earlier := outcome.Metrics; earlier != nil {
		metrics.FragmentsRemoved, metrics.FragmentsAdded = earlier.FragmentsRemoved+metrics.FragmentsRemoved, earlier.FragmentsAdded+metrics.FragmentsAdded
		metrics.FilesRemoved, metrics.FilesAdded = earlier.FilesRemoved+metrics.FilesRemoved, earlier.FilesAdded+metrics.FilesAdded
		metrics.LostCoverage = append(earlier.LostCoverage, metrics.LostCoverage...)
	}
	outcome.Metrics = &metrics
	return changed, err
}

func hasDeferredRemaps(snapshot *table.Snapshot) bool {
	return slices.ContainsFunc(snapshot.Indexes.GetSegments(), func(each *pb.IndexMetadata) bool { return each.Name == table.ReuseIndex })
}

func (m *maintenance) catchUp(ctx context.Context, outcome *MaintainStep) (bool, error) {
	snapshot := m.dataset.snapshot.Load()
	if !hasDeferredRemaps(snapshot) {
		return outcome.addIndices(IndexReport{}, snapshot.CheckWritable())
	} else if deadline := m.deadline(); !deadline.IsZero() && time.Now().After(deadline) {
		return false, errOutOfTime
	}
	return outcome.addIndices(m.dataset.RemapIndices(ctx, m.resources(), m.progress()))
}

func (m *maintenance) optimize(ctx context.Context, outcome *MaintainStep) (bool, error) {
	limit := index.TimeLimit{Deadline: m.deadline()}
	changed, err := outcome.addIndices(m.dataset.optimizeWithin(ctx, *m.steps.Indexes, limit, m.resources(), m.progress()))
	if limit.IsSecond = true; err != nil || limit.Deadline.IsZero() {
		return changed, err
	}
	changedMore, err := outcome.addIndices(m.dataset.optimizeWithin(ctx, *m.steps.Indexes, limit, m.resources(), m.progress()))
	return changed || changedMore, err
}

// addIndices joins a report to that of the step's earlier run, if it had one. A call that failed has changed nothing.
func (s *MaintainStep) addIndices(report IndexReport, err error) (changed bool, _ error) {
	if s.Indices == nil {
		s.Indices = &IndexReport{Changed: []string{}, Skipped: []SkippedIndex{}, LostCoverage: []LostCoverage{}}
	}
	if err == nil {
		all := append(s.Indices.Changed, report.Changed...)
		slices.Sort(all)
		s.Indices.Changed, s.Indices.Skipped = slices.Compact(all), append([]SkippedIndex{}, report.Skipped...)
		s.Indices.LostCoverage = append(s.Indices.LostCoverage, report.LostCoverage...)
	}
	return err == nil && len(report.Changed) > 0, err
}

func (m *maintenance) clean(ctx context.Context, outcome *MaintainStep) (bool, error) {
	outcome.Stats = new(CleanupStats)
	latest, warn := m.dataset.snapshot.Load(), m.dataset.warner(ctx)
	if due := m.cleanupDue.At(latest.Version()); time.Now().Before(due) {
		return false, fmt.Errorf("%w before %s", cleanup.ErrNotDue, due.UTC().Format(time.RFC3339))
	}
	m.cleanupDue = cleanup.DueAfterChange(latest.Version())
	options, err := cleanup.Unattended(latest, m.options.Cleanup.internal())
	if err != nil {
		warn(fmt.Sprintf("the cleanup of %s was skipped: %v", m.dataset.URI(), err))
		return false, err
	}
	stats, due, err := cleanup.RunIfDue(ctx, latest, options, warn)
	if !errors.Is(err, cleanup.ErrManaged) {
		m.cleanupDue = due
	}
	*outcome.Stats = CleanupStats(stats)
	if failed := outcome.Stats.FailedDeletes; err == nil && failed > 0 {
		err = errs.New(errs.IO, "%d files could not be removed", failed)
	}
	return *outcome.Stats != CleanupStats{}, err
}
