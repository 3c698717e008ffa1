package upkeep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
)

// TestPolicy runs the scripts in testdata, each of which says what its commands take. -rewrite updates their results.
func TestPolicy(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			policy := Policy{FloorRows: 100}
			switch d.Cmd {
			case "floor":
				var rows, bytes uint64
				d.ScanArgs(t, "rows", &rows)
				d.ScanArgs(t, "bytes", &bytes)
				return fmt.Sprint(For(rows, bytes).FloorRows)
			case "fragments":
				return chooseFragments(t, policy, d.Input)
			case "segments":
				return chooseSegments(t, policy, d.Input)
			}
			require.Equal(t, "simulate", d.Cmd)
			return simulate(t, d)
		})
	})
}

func number(t *testing.T, text string) uint64 {
	t.Helper()
	parsed, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err)
	return parsed
}

func chooseFragments(t *testing.T, policy Policy, input string) string {
	var fragments []Fragment
	var segments []Segment
	var names []string
	for line := range strings.Lines(input) {
		words := strings.Fields(line)
		if words[0] == "segment" {
			names = append(names, words[1])
			segments = append(segments, Segment{Rows: number(t, words[2]), Remapped: !slices.Contains(words, "ids")})
			continue
		}
		f := Fragment{Rows: number(t, words[0])}
		for _, word := range words[1:] {
			switch key, value, _ := strings.Cut(word, "="); key {
			case "under":
				f.Segments = append(f.Segments, slices.Index(names, value))
			case "deleted":
				f.DeletedRows, f.Need = number(t, value), Wanted
			case "required":
				f.Need = Required
			case "side":
				f.Side = value
			default:
				require.Equal(t, "full", key)
				f.Full = true
			}
		}
		fragments = append(fragments, f)
	}
	merges, verdicts := policy.Fragments(fragments, segments)
	var out strings.Builder
	for i, verdict := range verdicts {
		fate := map[Verdict]string{Waits: "waits", HeldByIndex: "held by its index"}[verdict]
		if verdict == Rewritten {
			fate = fmt.Sprint("merge ", slices.IndexFunc(merges, func(merge []int) bool { return slices.Contains(merge, i) }))
		}
		fmt.Fprintf(&out, "%d: %s\n", fragments[i].Rows, fate)
	}
	return out.String()
}

func chooseSegments(t *testing.T, policy Policy, input string) string {
	var rows []uint64
	for _, word := range strings.Fields(input) {
		rows = append(rows, number(t, word))
	}
	out := ""
	for _, merge := range policy.Segments(rows) {
		var sizes []string
		for _, i := range merge {
			sizes = append(sizes, fmt.Sprint(rows[i]))
		}
		out += strings.Join(sizes, " + ") + "\n"
	}
	if out == "" {
		return "no merge"
	}
	return out
}
