package rewrite

import (
	"context"
	"math"
	"sort"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// estimate gives the bytes of any range of a rewrite's live rows, taking each source's rows as equal.
type estimate struct {
	// Each has an entry for every source and one for the end, and counts what comes before it.
	rowsBefore                 []int
	dataBefore, sidecarsBefore []float64
}

func (e *estimate) rows() int { return e.rowsBefore[len(e.rowsBefore)-1] }

// sourceOf returns the source that has a live row.
func (e *estimate) sourceOf(row int) int { return sort.SearchInts(e.rowsBefore, row+1) - 1 }

func (e *estimate) interpolate(before []float64, row int) float64 {
	if row >= e.rows() {
		return before[len(before)-1]
	}
	i := e.sourceOf(row)
	return before[i] + (before[i+1]-before[i])*float64(row-e.rowsBefore[i])/float64(e.rowsBefore[i+1]-e.rowsBefore[i])
}

// data estimates the data-file bytes of live rows [from, to).
func (e *estimate) data(from, to int) float64 {
	return e.interpolate(e.dataBefore, to) - e.interpolate(e.dataBefore, from)
}

func (e *estimate) total(from, to int) float64 {
	return e.data(from, to) + e.interpolate(e.sidecarsBefore, to) - e.interpolate(e.sidecarsBefore, from)
}

// evenShare returns how many rows the next output should take, so that the rest make even files.
func (e *estimate) evenShare(from int, targetRows uint64, targetBytes int64) int {
	rows, bytes := e.rows()-from, e.total(from, e.rows())
	byRows, byBytes := max(1, int(uint64(rows)/max(1, targetRows))), 0.0
	if targetBytes > 0 {
		byBytes = math.Floor(bytes / float64(targetBytes))
	}
	if byBytes <= float64(byRows) {
		return (rows + byRows - 1) / byRows
	}
	return 1 + sort.Search(rows-1, func(n int) bool { return e.total(from, from+n+1) >= bytes/byBytes })
}

// evened takes all rows as equal.
func (e *estimate) evened() *estimate {
	last := len(e.rowsBefore) - 1
	return &estimate{[]int{0, e.rows()}, []float64{0, e.dataBefore[last]}, []float64{0, e.sidecarsBefore[last]}}
}

type sourceSize struct{ data, sidecars int64 }

func (r *run) estimateSizes(ctx context.Context) (*estimate, error) {
	sizes := make([]sourceSize, len(r.Sources))
	var total int64
	for i := range r.Sources {
		source := &r.Sources[i]
		if source.Deleted != nil && !source.Deleted.IsEmpty() && uint64(source.Deleted.Maximum()) >= source.Rows {
			return nil, errs.New(errs.Corrupt, "a deletion file names row %d of a fragment with %d rows", source.Deleted.Maximum(), source.Rows)
		}
		for _, data := range source.Files {
			sizes[i].data += data.Size
			if data.Size == 0 {
				total = math.MaxInt64 / 2
			}
		}
		total += sizes[i].data
	}
	// The manifest's sizes do while no byte limit is near.
	limitIsNear := (r.TargetBytes > 0 && total/2 >= r.TargetBytes) || (r.MaxFileBytes > 0 && total >= r.MaxFileBytes)
	if limitIsNear || r.Schema.HasSidecars() {
		err := r.each(ctx, len(sizes), func(i int) error {
			return r.withMetadata(ctx, &r.Sources[i], func(fragment *scan.Fragment) (err error) {
				sizes[i], err = r.measure(ctx, fragment)
				return err
			})
		})
		if err != nil {
			return nil, err
		}
	}
	e := &estimate{rowsBefore: []int{0}, dataBefore: []float64{0}, sidecarsBefore: []float64{0}}
	for i, size := range sizes {
		source := &r.Sources[i]
		live := source.LiveBefore(int(source.Rows))
		share := float64(live) / float64(max(1, source.Rows))
		e.rowsBefore = append(e.rowsBefore, e.rowsBefore[i]+live)
		e.dataBefore = append(e.dataBefore, e.dataBefore[i]+share*float64(size.data))
		e.sidecarsBefore = append(e.sidecarsBefore, e.sidecarsBefore[i]+share*float64(size.sidecars))
	}
	return e, nil
}

// measure counts a source's sidecars, and leaves out the columns that have been dropped or replaced.
func (r *run) measure(ctx context.Context, fragment *scan.Fragment) (size sourceSize, _ error) {
	for i, open := range fragment.Open {
		if open == nil {
			continue
		}
		data := &fragment.Files[i]
		size.data += open.Size
		for at, id := range data.Fields {
			if !r.selection.Has(id) {
				size.data -= open.ColumnBytes(int(data.Columns[at]))
			}
		}
		if r.Schema.HasSidecars() {
			sidecars, err := data.Store.List(ctx, SidecarFolder(data.Path))
			if err != nil {
				return size, err
			}
			for _, sidecar := range sidecars {
				size.sidecars += sidecar.Size
			}
		}
	}
	size.data = max(1, size.data)
	return size, nil
}
