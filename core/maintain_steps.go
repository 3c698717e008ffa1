package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// maintenance is one call of Maintain.
type maintenance struct {
	dataset  *Dataset
	options  MaintainOptions
	progress ProgressFunc
	failures []error
}

// stepFunc does a step's work, puts the result in its outcome, and says whether the table changed.
type stepFunc func(ctx context.Context, outcome *MaintainStep) (changed bool, err error)

// run extends the indexes first, since a compaction keeps indexed and unindexed fragments apart,
// and would leave work for the next run.
func (m *maintenance) run(ctx context.Context) []MaintainStep {
	compact, remap := MaintainStep{Name: StepCompact}, MaintainStep{Name: StepRemapIndices}
	optimize, clean := MaintainStep{Name: StepOptimizeIndices}, MaintainStep{Name: StepCleanup}
	m.step(ctx, &optimize, m.options.SkipIndices, m.optimize)
	m.step(ctx, &compact, m.options.SkipCompaction, m.compact)
	m.step(ctx, &remap, m.options.SkipIndices, m.remap)
	lostCoverage := compact.Metrics != nil && len(compact.Metrics.LostCoverage) > 0 || remap.Indices != nil && len(remap.Indices.LostCoverage) > 0
	if lostCoverage && optimize.Error == "" {
		m.step(ctx, &optimize, m.options.SkipIndices, m.optimize)
	}
	m.step(ctx, &clean, m.options.SkipCleanup, m.clean)
	return []MaintainStep{compact, remap, optimize, clean}
}

func (m *maintenance) step(ctx context.Context, outcome *MaintainStep, skip bool, do stepFunc) {
	if skip || ctx.Err() != nil {
		if outcome.Status == "" {
			outcome.Status = StatusSkipped
		}
		return
	}
	changed, err := m.onLatest(ctx, outcome, do)
	switch {
	case err == nil && changed:
		outcome.Status = StatusDone
	case err == nil:
		outcome.Status = StatusNothingToDo
	case errors.Is(err, cleanup.ErrManaged) || errors.Is(err, cleanup.ErrConfig):
		outcome.Status, outcome.Error, outcome.Stats = StatusSkipped, err.Error(), nil
	case KindOf(err) == KindConflict:
		outcome.Status, outcome.Error = StatusConflict, err.Error()
	default:
		outcome.Status, outcome.Error = StatusFailed, err.Error()
		m.failures = append(m.failures, fmt.Errorf("the step %s failed: %w", outcome.Name, err))
	}
}

func (m *maintenance) onLatest(ctx context.Context, outcome *MaintainStep, do stepFunc) (changed bool, err error) {
	defer errs.Recover(&err)
	latest, err := m.dataset.snapshot.Load().Table.Latest(ctx)
	if err != nil {
		return false, err
	}
	m.dataset.advance(latest)
	return do(ctx, outcome)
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

func (m *maintenance) compact(ctx context.Context, outcome *MaintainStep) (bool, error) {
	metrics, err := m.dataset.Compact(ctx, m.options.Compaction, m.progress)
	outcome.Metrics = &metrics
	return metrics.Changed(), err
}

func (m *maintenance) remap(ctx context.Context, outcome *MaintainStep) (bool, error) {
	report, err := m.dataset.RemapIndices(ctx, m.resources(), m.progress)
	return outcome.addIndices(report, err)
}

func (m *maintenance) optimize(ctx context.Context, outcome *MaintainStep) (bool, error) {
	report, err := m.dataset.OptimizeIndices(ctx, OptimizeOptions{}, m.resources(), m.progress)
	return outcome.addIndices(report, err)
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
	return len(s.Indices.Changed) > 0, err
}

func (m *maintenance) clean(ctx context.Context, outcome *MaintainStep) (bool, error) {
	outcome.Stats = new(CleanupStats)
	latest, warn := m.dataset.snapshot.Load(), m.dataset.warner(ctx)
	options, err := cleanup.Unattended(latest, m.options.Cleanup.internal())
	if err != nil {
		warn(fmt.Sprintf("the cleanup of %s was skipped: %v", m.dataset.URI(), err))
		return false, err
	}
	stats, err := cleanup.Run(ctx, latest, options, warn)
	*outcome.Stats = CleanupStats(stats)
	if failed := outcome.Stats.FailedDeletes; err == nil && failed > 0 {
		err = errs.New(errs.IO, "%d files could not be removed", failed)
	}
	return *outcome.Stats != CleanupStats{}, err
}
