package audit

import (
	"context"
	"iter"
	"math"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// rowAudit compares the rows that one segment names with the live rows of the fragments that it covers.
// Each of those has a key: its stable id if the segment holds such, or else its place among them all.
type rowAudit struct {
	*Audit
	entry   *catalog.Entry
	segment *segment.Segment
	rule    segment.RowRule
	byID    bool
	covered []uint32
	// firstKeys has the key of each covered fragment's first row, unless byID is set.
	firstKeys map[uint32]uint64

	// named has a bit for each key from windowStart on.
	named       []atomic.Uint64
	windowStart uint64

	mu sync.Mutex
	// nextWindow is the lowest key above the window.
	nextWindow uint64
	// impossible is what the segment names and no row ever was. The others are the addresses of rows that it lacks.
	impossible, lacking, doubtful tally
}

// tally counts row ids or addresses, and keeps the lowest.
type tally struct{ count, lowest uint64 }

func (t *tally) add(other tally) {
	if other.count > 0 && (t.count == 0 || other.lowest < t.lowest) {
		t.lowest = other.lowest
	}
	t.count += other.count
}

func (a *Audit) checkRows(ctx context.Context, e *catalog.Entry, opened *segment.Segment) []error {
	r := &rowAudit{Audit: a, entry: e, segment: opened, byID: !a.view.HoldsAddresses(e), firstKeys: map[uint32]uint64{}}
	if err := r.checkFiles(ctx); err != nil {
		return []error{err}
	}
	if e.Type.RequiredRows != nil {
		r.rule = e.Type.RequiredRows(opened)
	}
	r.covered = roaring.AndNot(roaring.And(e.Covered, a.view.Live), a.Damaged).ToArray()
	var keys uint64
	for _, id := range r.covered {
		r.firstKeys[id], keys = keys, keys+a.rows[id]
	}
	if r.byID {
		keys = a.view.Manifest.NextRowId
	}
	// If half the memory has no bit for each key, the segment is read once for each window of them.
	r.named = make([]atomic.Uint64, min(keys/64, uint64(a.Resources.Memory())/2/8)+1)
	for r.windowStart != math.MaxUint64 {
		if err := r.checkWindow(ctx); err != nil {
			return []error{err}
		}
		r.windowStart = r.nextWindow
	}
	return r.problems()
}

// newBudget leaves half the memory to the bits of the keys.
func (r *rowAudit) newBudget() *budget.Budget {
	return budget.New(r.Resources.Threads(), r.Resources.Memory()/2)
}

// checkFiles looks for damage in what the segment holds besides its rows.
func (r *rowAudit) checkFiles(ctx context.Context) (err error) {
	defer errs.Recover(&err)
	if r.entry.Type.Verify == nil {
		return nil
	}
	return r.entry.Type.Verify(ctx, r.newBudget(), r.segment)
}

func (r *rowAudit) checkWindow(ctx context.Context) error {
	clear(r.named)
	r.impossible, r.nextWindow = tally{}, math.MaxUint64
	if err := r.view.ListRows(ctx, r.newBudget(), r.entry, r.note); err != nil {
		return err
	}
	limit := parallel.NewLimit(r.Resources.Threads())
	return work.InParallel(ctx, len(r.covered), r.Resources.Readers(), func(ctx context.Context, i int) error {
		return r.checkFragment(ctx, r.covered[i], limit)
	})
}

// note takes row ids or addresses from the segment.
func (r *rowAudit) note(rows []uint64) {
	var impossible tally
	for _, row := range rows {
		key, isCovered, isPossible := row, true, row < r.view.Manifest.NextRowId
		if !r.byID {
			key, isCovered, isPossible = r.locate(row)
		}
		if bit := key - r.windowStart; !isPossible {
			impossible.add(tally{1, row})
		} else if isCovered && key >= r.windowStart && bit/64 < uint64(len(r.named)) {
			r.named[bit/64].Or(1 << (bit % 64))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.impossible.add(impossible)
}

// locate finds the row that a stored address names now. Any address may once have been that of a fragment which is gone.
func (r *rowAudit) locate(address uint64) (key uint64, isCovered, isPossible bool) {
	rows, known := r.rows[uint32(address>>32)]
	if !known {
		highest := r.view.Manifest.MaxFragmentId
		return 0, false, highest == nil || uint32(address>>32) <= *highest || r.view.Live.Contains(uint32(address>>32))
	}
	if address&math.MaxUint32 >= rows {
		return 0, false, false
	}
	address = r.deferred.Map(address)
	first, isCovered := r.firstKeys[uint32(address>>32)]
	return first + address&math.MaxUint32, isCovered && address != rowmap.Gone, true
}

func (r *rowAudit) checkFragment(ctx context.Context, id uint32, limit parallel.Limit) error {
	stored := r.view.Fragment(uint64(id))
	opened, lineage, err := source.Open(ctx, r.view.Snapshot, stored, stored.Files, r.rows[id])
	if err != nil {
		return err
	}
	runs := r.placeRuns(id, &opened)
	if r.byID {
		runs = lineage.LiveRuns()
	}
	limit.Do(func() {
		unnamed, nextWindow := r.findUnnamed(runs)
		var lacking, doubtful tally
		lacking, doubtful, err = r.judgeUnnamed(ctx, id, opened, unnamed)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.nextWindow = min(r.nextWindow, nextWindow)
		r.lacking.add(lacking)
		r.doubtful.add(doubtful)
	})
	return err
}

// placeRuns yields a fragment's live rows with their places for ids.
func (r *rowAudit) placeRuns(id uint32, opened *scan.Source) iter.Seq[rowid.IDRun] {
	return func(yield func(rowid.IDRun) bool) {
		for from, to := range opened.Live(0, int(opened.Rows)) {
			if !yield(rowid.IDRun{Offset: uint64(from), ID: r.firstKeys[id] + uint64(from), Count: uint64(to - from)}) {
				return
			}
		}
	}
}

// findUnnamed returns the offsets of the rows in the window that the segment does not name, and the lowest key above it.
func (r *rowAudit) findUnnamed(runs iter.Seq[rowid.IDRun]) (offsets *roaring.Bitmap, nextWindow uint64) {
	offsets, nextWindow = roaring.New(), math.MaxUint64
	windowEnd := r.windowStart + min(64*uint64(len(r.named)), math.MaxUint64-r.windowStart)
	for run := range runs {
		end := run.ID + run.Count
		if end > windowEnd {
			nextWindow = min(nextWindow, max(run.ID, windowEnd))
		}
		for key := max(run.ID, r.windowStart); key < min(end, windowEnd); key++ {
			if bit := key - r.windowStart; r.named[bit/64].Load()>>(bit%64)&1 == 0 {
				offsets.Add(uint32(run.Offset + key - run.ID))
			}
		}
	}
	return offsets, nextWindow
}

// judgeUnnamed counts the rows that the segment should have named, and those of which we cannot tell.
// For a type that leaves some values out, it reads the values of just these rows.
func (r *rowAudit) judgeUnnamed(ctx context.Context, id uint32, opened scan.Source, offsets *roaring.Bitmap) (lacking, doubtful tally, _ error) {
	if offsets.IsEmpty() {
		return lacking, doubtful, nil
	}
	if r.rule.Matches == nil {
		return tally{offsets.GetCardinality(), rowmap.Address(id, offsets.Minimum())}, doubtful, nil
	}
	rows, err := rowscan.NewRows(r.segment.Field, nil)
	if err != nil {
		return lacking, doubtful, err
	}
	opened.Deleted = roaring.Flip(offsets, 0, opened.Rows)
	load := func(context.Context) (*scan.Source, []uint64, error) { return &opened, nil, nil }
	only := rowscan.Fragment{ID: id, Rows: opened.Rows, Live: offsets.GetCardinality(), Load: load}
	found, last := tally{}, uint64(rowmap.Gone)
	err = rows.Scan(ctx, &parallel.Worker{PageBytes: budget.MinLimit / 16}, &only, func(chunk *rowscan.Chunk) error {
		return chunk.EachValue(func(row int, value []byte) error {
			if address := chunk.Addresses[row]; address != last && r.rule.Matches(rows.Leaf, value) {
				found.add(tally{1, address})
				last = address
			}
			return nil
		})
	})
	if r.rule.Unless == "" {
		return found, doubtful, err
	}
	return lacking, found, err
}

func (r *rowAudit) problems() (problems []error) {
	if t := r.impossible; t.count > 0 && r.byID {
		problems = append(problems, errs.New(errs.Corrupt, "%d of its entries name a row id that was never given out, such as %d", t.count, t.lowest))
	} else if t.count > 0 {
		problems = append(problems, errs.New(errs.Corrupt, "%d of its entries name a row that never existed, such as row %d of fragment %d",
			t.count, uint32(t.lowest), t.lowest>>32))
	}
	if t := r.lacking; t.count > 0 {
		problems = append(problems, errs.New(errs.Corrupt, "it lacks %d of the live rows that it covers, such as row %d of fragment %d",
			t.count, uint32(t.lowest), t.lowest>>32))
	}
	if t := r.doubtful; t.count > 0 {
		problems = append(problems, errs.New(errs.Unsupported, "it lacks %d of the live rows that it covers, such as row %d of fragment %d, "+
			"which is right only if %s", t.count, uint32(t.lowest), t.lowest>>32, r.rule.Unless))
	}
	return problems
}
