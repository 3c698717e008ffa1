package budget

import (
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// HalfOfSystem is half of the cgroup's memory, or else of the machine's.
var HalfOfSystem = sync.OnceValue(func() int64 { return halfOfLeast(memlimit.FromCgroup, memlimit.FromSystem) })

// halfOfLeast takes a limit that cannot be read as none.
func halfOfLeast(limits ...memlimit.Provider) int64 {
	least := uint64(math.MaxInt64)
	for _, read := range limits {
		if bytes, err := read(); err == nil {
			least = min(least, bytes)
		}
	}
	return max(MinLimit, int64(least/2))
}
