package core

import (
	"context"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Resources bound an index call, as the options of the same names bound a compaction. Zero means the default.
type Resources struct {
	// NumThreads defaults to one for each core.
	NumThreads int64
	// MemoryLimit is the bytes of buffers to work in. A build that needs more spills to temporary files.
	MemoryLimit int64
}

const (
	numThreads  = "num_threads"
	memoryLimit = "memory_limit"
)

// Set parses and checks num_threads or memory_limit, which may have a unit such as MiB.
func (r *Resources) Set(name, text string) error {
	if name != numThreads && name != memoryLimit {
		return errs.New(errs.Invalid, "unknown option %q: an index call takes %s and %s", name, numThreads, memoryLimit)
	}
	var options CompactionOptions
	switch err := options.Set(name, text); {
	case err != nil:
		return err
	case name == numThreads:
		r.NumThreads = *options.NumThreads
	default:
		r.MemoryLimit = *options.MemoryLimit
	}
	return nil
}

func (r Resources) check() (work.Resources, error) {
	for name, value := range map[string]int64{numThreads: r.NumThreads, memoryLimit: r.MemoryLimit} {
		if value == 0 {
			continue
		}
		if err := r.Set(name, strconv.FormatInt(value, 10)); err != nil {
			return work.Resources{}, err
		}
	}
	return work.Resources(r), nil
}

func (d *Dataset) lease(ctx context.Context, asked work.Resources) (_ work.Resources, release func(), _ error) {
	return d.engine.lease(ctx, d.snapshot.Load().Table.Store, asked)
}

func (d *Dataset) leaseResources(ctx context.Context, asked Resources) (_ work.Resources, release func(), _ error) {
	checked, err := asked.check()
	if err != nil {
		return checked, nil, err
	}
	return d.lease(ctx, checked)
}

// leaseFor lowers the options to what the engine can spare.
func (d *Dataset) leaseFor(ctx context.Context, options *compact.Options) (release func(), _ error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	granted, release, err := d.lease(ctx, options.Resources())
	if granted.NumThreads > 0 {
		options.NumThreads = &granted.NumThreads
	}
	if granted.MemoryLimit > 0 {
		options.MemoryLimit = &granted.MemoryLimit
	}
	return release, err
}
