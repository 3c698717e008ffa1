package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/health"
)

// foresee is the dry run.
func (m *maintenance) foresee(ctx context.Context) (*MaintainPlan, error) {
	latest, warn := m.dataset.snapshot.Load(), m.dataset.warner(ctx)
	upkeep, compaction, err := health.ForecastUpkeep(ctx, latest, m.steps)
	if err != nil {
		return nil, err
	}
	for _, message := range compaction.Warnings() {
		warn(message)
	}
	plan := &MaintainPlan{Upkeep: *newUpkeep(upkeep), Fragments: convertAll(compaction.Explain(), newDecision)}
	if m.options.SkipCleanup {
		return plan, nil
	}
	var explained cleanup.Explanation
	options, err := cleanup.Unattended(latest, m.options.Cleanup.internal())
	if err == nil {
		explained, err = cleanup.Explain(ctx, latest, options)
	}
	if isAny(err, cleanup.ErrManaged, cleanup.ErrConfig) {
		m.cleanup.Error = err.Error()
		return plan, nil
	} else if err != nil {
		return nil, err
	}
	for _, message := range explained.Warnings {
		warn(message)
	}
	plan.Cleanup = new(CleanupStats(explained.Stats))
	return plan, nil
}
