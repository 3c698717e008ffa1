package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/work"
)

// IndexStage is a step in the build of an index, under stock Lance's name for it.
type IndexStage struct {
	// Event is "start", "progress" or "complete".
	Event     string `json:"event"`
	Stage     string `json:"stage"`
	Completed uint64 `json:"completed"`
	// Total is zero if it is not known.
	Total uint64 `json:"total"`
	Unit  string `json:"unit"`
}

type stagesKey struct{}

// WithIndexStages has the calls that create, plan, build or join an index tell report of their stages, one at a time.
func WithIndexStages(ctx context.Context, report func(IndexStage)) context.Context {
	return context.WithValue(ctx, stagesKey{}, func(event work.StageEvent) { report(IndexStage(event)) })
}

func stagesOf(ctx context.Context) *work.Stages {
	report, _ := ctx.Value(stagesKey{}).(func(work.StageEvent))
	return work.NewStages(report)
}
