package core

import (
	"strconv"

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
