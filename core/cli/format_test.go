package cli

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lancecompact/lancecompact/core"
)

func TestNumbersAndSizes(t *testing.T) {
	for n, want := range map[int64]string{0: "0", 999: "999", 1000: "1,000", 123456789: "123,456,789"} {
		assert.Equal(t, want, number(n))
	}
	for n, want := range map[int64]string{1023: "1023 B", 1536: "1.5 KiB", 1<<20 - 1: "1.0 MiB", math.MaxInt64: "8.0 EiB"} {
		assert.Equal(t, want, size(n))
	}
}

func TestRunsOfIDs(t *testing.T) {
	assert.Equal(t, "none", runs(nil))
	assert.Equal(t, "0-2,5,7-8", runs([]uint32{0, 1, 2, 5, 7, 8}))
	assert.Equal(t, "0,2,4,6,8,10-11 and 2 more", runs([]uint32{0, 2, 4, 6, 8, 10, 11, 13, 14}))
}

func TestNamesCannotSteerTheTerminal(t *testing.T) {
	for name, want := range map[string]string{"索引 one": "索引 one", "": `""`, "a\x1b[2J\n": `"a\x1b[2J\n"`} {
		assert.Equal(t, want, printable(name))
	}
}

func TestProgressLineFitsAnyTerminal(t *testing.T) {
	progress := core.Progress{RowsDone: 1, RowsTotal: 4, BytesWritten: 3 << 20, TasksDone: 2, TasksTotal: 9}
	assert.Equal(t, "[######..................]  25%  2/9 tasks  3.0 MiB written  30s left",
		progressLine(progress, 10*time.Second, 80))
	for width := 1; width < 120; width++ {
		assert.Less(t, len(progressLine(progress, time.Hour, width)), width)
		assert.Less(t, len(progressLine(core.Progress{}, 0, width)), width)
	}
}

func TestDryRunGroupsNeighbours(t *testing.T) {
	var plan planReport
	for id := range uint64(100_000) {
		decision := core.Decision{Fragment: core.Fragment{ID: id, PhysicalRows: 10, Bytes: 100}, Task: -1, Reason: "full"}
		if id >= 60_000 {
			decision.Task, decision.Reason = int(id-60_000)/20_000, "small"
		}
		decision.Explanation = "is " + decision.Reason
		plan.Fragments = append(plan.Fragments, decision)
	}
	assert.Equal(t, []string{
		"  fragments     count     rows  deleted     size  plan    why",
		"  0-59999      60,000  600,000        0  5.7 MiB  keep    is full",
		"  60000-79999  20,000  200,000        0  1.9 MiB  task 0  is small",
		"  80000-99999  20,000  200,000        0  1.9 MiB  task 1  is small",
		"",
	}, strings.Split(plan.text(), "\n")[2:7])
}
