package core

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// EngineOptions bound what all the jobs of an [Engine] use together.
type EngineOptions struct {
	// MemoryLimit is the bytes of buffers. It defaults to half of the cgroup's limit, or else of the machine's memory.
	MemoryLimit int64
	// NumThreads is the threads that work at once. By default each job has its own, and they share the cores.
	NumThreads int64
	// Logger gets the warnings that nobody else is told of. It defaults to that of log/slog.
	Logger *slog.Logger
}

// Engine owns the memory, threads and connections of the datasets that it opens, and leases them to their jobs.
// A job gets what its own options ask for, or else what is free, and waits while that is under a quarter of it.
// An Engine is safe for concurrent use, and holds nothing that needs closing.
type Engine struct {
	capacity   *work.Capacity
	transports *bucket.Transports
	logger     *slog.Logger
	// outer, unless it is nil, has to grant each lease too.
	outer *Engine
}

// NewEngine makes an engine. The functions [Open] and [ConnectNamespace] share one with the default options.
func NewEngine(options EngineOptions) (*Engine, error) {
	limits, err := Resources{NumThreads: options.NumThreads, MemoryLimit: options.MemoryLimit}.check()
	if err != nil {
		return nil, err
	}
	return newEngine(limits, options.Logger), nil
}

var defaultEngine = sync.OnceValue(func() *Engine { return newEngine(work.Resources{}, nil) })

func newEngine(limits work.Resources, logger *slog.Logger) *Engine {
	if limits.MemoryLimit == 0 {
		// The rest is for the host program, the collector and the page cache.
		limits.MemoryLimit = budget.HalfOfSystem()
	}
	return &Engine{capacity: work.NewCapacity(limits), transports: new(bucket.Transports), logger: logger}
}

// within returns a part of e whose jobs together keep to some limits, any of which may be zero for none.
func (e *Engine) within(limits work.Resources) *Engine {
	if limits == (work.Resources{}) {
		return e
	}
	limits.MemoryLimit = cmp.Or(limits.MemoryLimit, math.MaxInt64)
	return &Engine{capacity: work.NewCapacity(limits), transports: e.transports, logger: e.logger, outer: e}
}

// lease returns the resources as they were asked for, zeros included, unless the job must do with less.
func (e *Engine) lease(ctx context.Context, table store.Store, asked work.Resources) (work.Resources, func(), error) {
	least := int64(budget.MinLimit)
	if store.IsRemote(table) {
		least = budget.MinRemoteLimit
	}
	wanted := work.Resources{NumThreads: int64(asked.Threads())}
	wanted.MemoryLimit = max(least, cmp.Or(asked.MemoryLimit, budget.LargestDefault(asked.Threads())))
	granted, release, err := e.capacity.Lease(ctx, wanted, least)
	if granted.NumThreads < wanted.NumThreads {
		asked.NumThreads = granted.NumThreads
	}
	if granted.MemoryLimit < wanted.MemoryLimit {
		asked.MemoryLimit = granted.MemoryLimit
	}
	if err != nil || e.outer == nil {
		return asked, release, err
	}
	asked, releaseOuter, err := e.outer.lease(ctx, table, asked)
	if err != nil {
		release()
		return asked, nil, err
	}
	return asked, func() { releaseOuter(); release() }, nil
}

func (e *Engine) log(ctx context.Context, warning, table string) {
	cmp.Or(e.logger, slog.Default()).WarnContext(ctx, warning, "table", table)
}
