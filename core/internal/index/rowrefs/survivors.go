package rowrefs

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// Survivors says which rows of an index file are still in the table, at two bits for each.
type Survivors struct {
	// Rows counts the file's rows, and Kept those that survive.
	Rows, Kept int

	kept       []uint64
	keptBefore []int
}

// Has reports whether a row survives.
func (s *Survivors) Has(row int) bool { return s.kept[row>>6]>>(row&63)&1 != 0 }

// Before counts the survivors before a row, which is the row's new number. The row may be Rows.
func (s *Survivors) Before(row int) int {
	return s.keptBefore[row>>6] + bits.OnesCount64(s.kept[row>>6]&(1<<(row&63)-1))
}

// Runs yields the ranges of survivors among rows [from, to).
func (s *Survivors) Runs(from, to int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := s.next(from, to, 0); start < to; {
			end := s.next(start, to, rowmap.Gone)
			if !yield(start, end) {
				return
			}
			start = s.next(end, to, 0)
		}
	}
}

// next finds the first row before to whose bit differs from those of skipped.
func (s *Survivors) next(row, to int, skipped uint64) int {
	for ; row < to; row = row&^63 + 64 {
		if word := (s.kept[row>>6] ^ skipped) >> (row & 63); word != 0 {
			return min(to, row+bits.TrailingZeros64(word))
		}
	}
	return to
}

// NoSurvivors is the Survivors of a file that loses all its rows.
func NoSurvivors(rows int) *Survivors { return newSurvivors(rows, make([]uint64, (rows+63)/64)) }

func newSurvivors(rows int, marks ...[]uint64) *Survivors {
	s := &Survivors{Rows: rows, kept: slices.Concat(append(marks, []uint64{0})...)}
	s.keptBefore = make([]int, len(s.kept))
	for i, word := range s.kept {
		s.keptBefore[i], s.Kept = s.Kept, s.Kept+bits.OnesCount64(word)
	}
	return s
}
