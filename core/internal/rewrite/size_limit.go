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

// sizeLimiter decides how many of some rows go into one file. It outlives attempts that came out too large.
type sizeLimiter struct {
	from, rows int
	// fits is the most rows that an attempt held within the limit.
	fits int
	// tooMany is the fewest that one did not, at tooManyBytes; it is zero until then.
	tooMany      int
	tooManyBytes float64
	overflows    int
}

// fill appends rows in steps that the estimates say will fit, and returns how many, or zero for too many.
func (l *sizeLimiter) fill(ctx context.Context, o *output) (done int, err error) {
	if o.MaxFileBytes <= 0 {
		return l.rows, o.appendRows(ctx, l.from, l.from+l.rows)
	}
	// A limit below a file's own overhead would give every row a file.
	limit, ratio := float64(max(o.MaxFileBytes, 4*o.ExpectedSize())), 1.0
	for done < l.rows {
		at, before := l.from+done, float64(o.ExpectedSize())
		step := sort.Search(l.rows-done, func(n int) bool { return before+ratio*o.sizes.data(at, at+n+1) > limit })
		switch {
		case done < l.fits:
			step = l.fits - done
		case l.tooMany > 0:
			step = min(l.tooMany-done-1, int(float64(l.tooMany-done)*0.97*(limit-before)/(l.tooManyBytes-before)))
		}
		if done > 0 && step < l.rows-done && (step <= 0 || before >= nearlyFull*limit || l.overflows >= maxOverflows) {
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
			l.fits, l.tooMany, l.tooManyBytes = min(l.fits, done-step), done, after
			l.overflows++
			return 0, nil
		}
		l.fits, ratio = done, (after-before)/max(1, o.sizes.data(at, at+step))
	}
	return done, nil
}

// writeWithinLimit writes up to rows live rows as one file. How large rows come out is only known afterwards,
// so a file that passes the byte limit is thrown away and written again with what that taught.
func (r *run) writeWithinLimit(ctx context.Context, from, rows int) (Output, error) {
	limiter := &sizeLimiter{from: from, rows: rows}
	for start := r.progress.done; ; r.progress.done = start {
		if written, err := r.writeOutput(ctx, limiter); written.Rows > 0 || err != nil {
			return written, err
		}
	}
}
