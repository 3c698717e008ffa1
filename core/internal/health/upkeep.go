package health

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Steps are the options of a maintenance run's steps. One that is switched off has none.
type Steps struct {
	Compaction *compact.Options
	Indexes    *index.OptimizeOptions
}

// Upkeep is what a maintenance run would write.
type Upkeep struct {
	Compaction *CompactionGain  `json:"compaction"`
	Indexes    []index.Forecast `json:"indexes"`
}

// ForecastUpkeep also returns the plan of the compaction, which is empty if there is none.
func ForecastUpkeep(ctx context.Context, snapshot *table.Snapshot, steps Steps) (*Upkeep, *compact.Plan, error) {
	weights, err := compact.Weigh(ctx, snapshot, false)
	if err != nil {
		return nil, nil, err
	}
	return forecastUpkeep(ctx, snapshot, steps, weights)
}

func forecastUpkeep(ctx context.Context, snapshot *table.Snapshot, steps Steps, weights []compact.Weight) (_ *Upkeep, plan *compact.Plan, err error) {
	if plan = new(compact.Plan); steps.Compaction != nil {
		if plan, err = planAfterExtension(ctx, snapshot, steps); err != nil {
			return nil, nil, err
		}
	}
	var rewrites []*roaring.Bitmap
	for _, task := range plan.Tasks {
		if task.Repack == nil {
			rewrites = append(rewrites, catalog.MoveOf(task.Fragments, nil).From)
		}
	}
	indexes, err := index.Forecasts(ctx, snapshot, rewrites, steps.Indexes)
	if err != nil {
		return nil, nil, err
	}
	return &Upkeep{gainOf(plan, weights), indexes}, plan, nil
}

// planAfterExtension plans as if the indexes already had every row, where the run would see to that.
func planAfterExtension(ctx context.Context, snapshot *table.Snapshot, steps Steps) (*compact.Plan, error) {
	if steps.Indexes == nil {
		return compact.NewPlan(ctx, snapshot, steps.Compaction)
	}
	return compact.Foresee(ctx, snapshot, steps.Compaction)
}
