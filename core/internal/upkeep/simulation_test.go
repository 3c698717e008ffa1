package upkeep

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
)

// The simulated table has one index, whose segments are remapped.
const (
	targetRows    = 1 << 20
	rowBytes      = 700
	indexRowBytes = 100
)

type simulatedFragment struct {
	live, deleted uint64
	// segment is nil until its rows are indexed.
	segment *simulatedSegment
}

type simulatedSegment struct {
	rows  uint64
	place int
}

type simulation struct {
	policy    Policy
	random    *rand.Rand
	fragments []*simulatedFragment
	segments  []*simulatedSegment
	// These count rows.
	incoming, dataWritten, indexWritten uint64
}

// simulate fails if the counts or the bytes outgrow the logarithm of the table, and prints them as the table grows.
func simulate(t *testing.T, d *datadriven.TestData) string {
	var rounds, start, appended, upserted, deleted int
	for name, value := range map[string]*int{"rounds": &rounds, "start": &start, "append": &appended, "upsert": &upserted, "delete": &deleted} {
		d.MaybeScanArgs(t, name, value)
	}
	s := &simulation{policy: For(1, rowBytes), random: rand.New(rand.NewPCG(1, 2))}
	s.add(uint64(start))
	s.index()
	s.incoming, s.indexWritten = 0, 0
	var out strings.Builder
	var mostSmall, mostSegments int
	fmt.Fprintln(&out, " round        rows  deleted  most small fragments  most segments  MiB in  MiB of data  MiB of index  times")
	for round, next := 1, 10; round <= rounds; round++ {
		s.remove(upserted + deleted)
		s.add(s.random.Uint64N(2*uint64(appended) + 1))
		s.add(uint64(upserted))
		s.maintain(t)
		var rows, dead uint64
		small := 0
		for _, f := range s.fragments {
			if rows, dead = rows+f.live, dead+f.deleted; f.live+f.deleted < targetRows {
				small++
			}
		}
		mostSmall, mostSegments = max(mostSmall, small), max(mostSegments, len(s.segments))
		if round < next {
			continue
		}
		next *= 10
		tiers := math.Log2(float64(rows) / float64(s.policy.FloorRows))
		times := float64(s.dataWritten*rowBytes+s.indexWritten*indexRowBytes) / float64(s.incoming*rowBytes)
		require.Less(t, float64(mostSmall), 2*tiers)
		require.Less(t, float64(mostSegments), 1.5*tiers)
		require.Less(t, times, 10+tiers)
		fmt.Fprintf(&out, "%6d %11d %7.1f%% %21d %14d %7d %12d %13d %6.1f\n", round, rows, 100*float64(dead)/float64(rows+dead),
			mostSmall, mostSegments, s.incoming*rowBytes>>20, s.dataWritten*rowBytes>>20, s.indexWritten*indexRowBytes>>20, times)
	}
	return out.String()
}

func (s *simulation) add(rows uint64) {
	s.incoming += rows
	s.fragments = append(s.fragments, cut(rows, nil)...)
}

// cut makes even fragments of one to two times the target, or a smaller one.
func cut(rows uint64, under *simulatedSegment) (fragments []*simulatedFragment) {
	for left := max(1, rows/targetRows); left > 0 && rows > 0; left-- {
		fragments = append(fragments, &simulatedFragment{live: rows / left, segment: under})
		rows -= rows / left
	}
	return fragments
}

// remove deletes rows evenly from the whole table.
func (s *simulation) remove(count int) {
	var rows uint64
	for _, f := range s.fragments {
		rows += f.live
	}
	for _, f := range s.fragments {
		gone := min(f.live, (uint64(count)*f.live+s.random.Uint64N(rows))/rows)
		f.live, f.deleted, f.segment.rows = f.live-gone, f.deleted+gone, f.segment.rows-gone
	}
}

// maintain goes on until a pass finds nothing, which must be soon.
func (s *simulation) maintain(t *testing.T) {
	for pass := 0; ; pass++ {
		compacted := s.compact()
		if indexed := s.index(); !compacted && !indexed {
			return
		} else if pass > 2 {
			require.Fail(t, "the passes do not end")
		}
	}
}

func (s *simulation) compact() bool {
	segments := make([]Segment, len(s.segments))
	for i, each := range s.segments {
		segments[i], each.place = Segment{Rows: each.rows, Remapped: true}, i
	}
	var sources []*simulatedFragment
	var candidates []Fragment
	for _, f := range s.fragments {
		candidate := Fragment{Rows: f.live, DeletedRows: f.deleted, Full: f.live+f.deleted >= targetRows}
		if 10*f.deleted > f.live+f.deleted {
			candidate.Need = Wanted
		} else if candidate.Full {
			continue
		}
		if f.segment != nil {
			candidate.Segments = []int{f.segment.place}
		}
		sources, candidates = append(sources, f), append(candidates, candidate)
	}
	merges, _ := s.policy.Fragments(candidates, segments)
	written := map[*simulatedSegment]bool{}
	for _, merge := range merges {
		var group []*simulatedFragment
		var rows uint64
		for _, i := range merge {
			group, rows = append(group, sources[i]), rows+sources[i].live
		}
		var under *simulatedSegment
		if slices.ContainsFunc(group, func(f *simulatedFragment) bool { return f.segment != nil }) {
			under = s.cover(group)
			written[under] = true
		}
		s.fragments = append(slices.DeleteFunc(s.fragments, func(f *simulatedFragment) bool { return slices.Contains(group, f) }), cut(rows, under)...)
		s.dataWritten += rows
	}
	for _, each := range s.segments {
		if written[each] {
			s.indexWritten += each.rows
		}
	}
	return len(merges) > 0
}

// cover puts one segment over some fragments, in the place of all that are over any of them.
func (s *simulation) cover(group []*simulatedFragment) *simulatedSegment {
	merged := new(simulatedSegment)
	var old []*simulatedSegment
	for _, f := range group {
		if f.segment == nil {
			f.segment, merged.rows = merged, merged.rows+f.live
		} else if !slices.Contains(old, f.segment) {
			old, merged.rows = append(old, f.segment), merged.rows+f.segment.rows
		}
	}
	for _, f := range s.fragments {
		if slices.Contains(old, f.segment) {
			f.segment = merged
		}
	}
	s.segments = append(slices.DeleteFunc(s.segments, func(each *simulatedSegment) bool { return slices.Contains(old, each) }), merged)
	return merged
}

func (s *simulation) index() bool {
	written := map[*simulatedSegment]bool{}
	if missing := slices.DeleteFunc(slices.Clone(s.fragments), func(f *simulatedFragment) bool { return f.segment != nil }); len(missing) > 0 {
		written[s.cover(missing)] = true
	}
	before, rows := slices.Clone(s.segments), make([]uint64, len(s.segments))
	for i, each := range before {
		rows[i] = each.rows
	}
	for _, merge := range s.policy.Segments(rows) {
		written[s.cover(slices.DeleteFunc(slices.Clone(s.fragments), func(f *simulatedFragment) bool {
			return !slices.Contains(merge, slices.Index(before, f.segment))
		}))] = true
	}
	for _, each := range s.segments {
		if written[each] {
			s.indexWritten += each.rows
		}
	}
	return len(written) > 0
}
