package rewrite

import (
	"context"
	"sort"
)

const (
	// A file may pass its byte limit by this much, and is cut once it is this near.
	overshoot  = 1.05
	nearlyFull = 0.9
	// After this many files that came out too large, the next settles for the rows known to fit.
	maxOverflows = 4
)

// cutter decides how many of some rows go into one file. It outlives attempts that came out too large.
type cutter struct {
	from, rows int
	// fits is the most rows that an attempt held within the limit.
	fits int
	// tooMany is the fewest that one did not, at tooManyBytes; it is zero until then.
	tooMany      int
	tooManyBytes float64
	overflows    int
}

// fill appends rows in steps that the estimates say will fit, and returns how many, or zero for too many.
func (c *cutter) fill(ctx context.Context, o *output) (done int, err error) {
	if o.MaxFileBytes <= 0 {
		return c.rows, o.appendRows(ctx, c.from, c.from+c.rows)
	}
	// A limit below a file's own overhead would give every row a file.
	limit, ratio := float64(max(o.MaxFileBytes, 4*o.ExpectedSize())), 1.0
	for done < c.rows {
		at, before := c.from+done, float64(o.ExpectedSize())
		step := sort.Search(c.rows-done, func(n int) bool { return before+ratio*o.weights.data(at, at+n+1) > limit })
		switch {
		case done < c.fits:
			step = c.fits - done
		case c.tooMany > 0:
			step = min(c.tooMany-done-1, int(float64(c.tooMany-done)*0.97*(limit-before)/(c.tooManyBytes-before)))
		}
		if done > 0 && step < c.rows-done && (step <= 0 || before >= nearlyFull*limit || c.overflows >= maxOverflows) {
			break
		}
		step = max(1, step)
		if err := o.appendRows(ctx, at, at+step); err != nil {
			return 0, err
		}
		done += step
		after := float64(o.ExpectedSize())
		if after > overshoot*limit && done > 1 {
			// Rows that fitted in several steps may just miss in one.
			c.fits, c.tooMany, c.tooManyBytes = min(c.fits, done-step), done, after
			c.overflows++
			return 0, nil
		}
		c.fits, ratio = done, (after-before)/max(1, o.weights.data(at, at+step))
	}
	return done, nil
}
