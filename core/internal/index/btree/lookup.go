package btree

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
)

// lookup collects the bounds of pages from ranges of sorted rows, which may be noted side by side.
type lookup struct {
	leaves   []*batch.Leaf
	pageRows int
	rows     int
	ranges   []*sortedRange
}

// sortedRange is consecutive sorted rows. It may begin and end inside a page.
type sortedRange struct {
	pageRows, start, next int
	// firsts and lasts have the values that begin and end a page, and latest the last value noted.
	firsts, lasts, latest batch.Batch
	// nulls counts those of each page that the range touches.
	nulls []uint32
}

// extend adds a range after the others.
func (l *lookup) extend(rows int) *sortedRange {
	s := &sortedRange{pageRows: l.pageRows, start: l.rows, next: l.rows}
	s.firsts.Reset(l.leaves[0])
	s.lasts.Reset(l.leaves[1])
	l.ranges, l.rows = append(l.ranges, s), l.rows+rows
	return s
}

// note takes the range's next rows.
func (s *sortedRange) note(values *batch.Batch) {
	for row := 0; row < values.Rows; {
		left := s.pageRows - s.next%s.pageRows
		end := row + min(left, values.Rows-row)
		if left == s.pageRows {
			appendRow(&s.firsts, values, row)
		}
		if end-row == left {
			appendRow(&s.lasts, values, end-1)
		}
		if left == s.pageRows || len(s.nulls) == 0 {
			s.nulls = append(s.nulls, 0)
		}
		for at := row; at < min(end, len(values.Def)); at++ {
			s.nulls[len(s.nulls)-1] += uint32(min(1, values.Def[at]))
		}
		s.next, row = s.next+end-row, end
	}
	if values.Rows > 0 {
		s.latest.Reset(s.lasts.Leaf)
		appendRow(&s.latest, values, values.Rows-1)
	}
}

func appendRow(dst, src *batch.Batch, row int) {
	if indexfile.IsNull(src, row) {
		dst.AppendNulls(1)
	} else if keys, distinct, ok := src.Keyed(); ok {
		dst.Append(distinct.At(&src.Leaf.Shape, int(keys[row])))
	} else {
		dst.Append(src.At(&src.Leaf.Shape, row))
	}
}

// columns puts the ranges together.
func (l *lookup) columns() *[4]batch.Batch {
	var columns [4]batch.Batch
	for i := range columns {
		columns[i].Reset(l.leaves[i])
	}
	pages := pageCount(l.rows, l.pageRows)
	nulls, numbers := make([]uint32, pages), make([]uint32, pages)
	for _, s := range l.ranges {
		columns[0].AppendRows(&s.firsts, 0, s.firsts.Rows)
		columns[1].AppendRows(&s.lasts, 0, s.lasts.Rows)
		if s.next == l.rows && s.next > s.start && l.rows%l.pageRows != 0 {
			appendRow(&columns[1], &s.latest, 0)
		}
		for i, count := range s.nulls {
			nulls[s.start/l.pageRows+i] += count
		}
	}
	for page := range numbers {
		numbers[page] = uint32(page)
	}
	columns[2].AppendFixed(buf.Bytes(nulls))
	columns[3].AppendFixed(buf.Bytes(numbers))
	return &columns
}

func (l *lookup) write(ctx context.Context, to *indexfile.Output, version file.Version, metadata map[string][]byte) error {
	pages := pageCount(l.rows, l.pageRows)
	if pages > math.MaxUint32 {
		return errs.New(errs.Invalid, "a BTREE cannot have %d pages: raise zone_size", pages)
	}
	out, err := to.Create(ctx, lookupName, version, l.leaves, 0)
	if err != nil {
		return err
	}
	var encoder file.Encoder
	columns := l.columns()
	for i, leaf := range l.leaves {
		if err := out.NewPageWriter(leaf).Write(&encoder, &columns[i]); err != nil {
			return err
		}
	}
	return out.Finish(uint64(pages), metadata)
}
