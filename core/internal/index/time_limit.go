package index

import (
	"context"
	"errors"
	"time"
)

var errOutOfTime = errors.New("max_duration ended before its work was done")

// pieceRows bounds a build that a time limit does not interrupt, unless one fragment has more.
const pieceRows = 1 << 20

// TimeLimit bounds an optimization. The zero value is no limit.
//
// It takes two calls. The first builds only small segments and finishes each that it starts, so every run indexes some
// rows. The second does the large merges and retraining, and gives up what is not done in time.
type TimeLimit struct {
	Deadline time.Time
	// IsSecond says that this is the second.
	IsSecond bool
}

func (l TimeLimit) keepsToPieces() bool { return !l.Deadline.IsZero() && !l.IsSecond }

func (l TimeLimit) isOver() bool { return !l.Deadline.IsZero() && !time.Now().Before(l.Deadline) }

func (l TimeLimit) narrow(options OptimizeOptions) OptimizeOptions {
	if !l.keepsToPieces() {
		return options
	}
	if most := options.MaxRowsPerSegment; most == nil || *most > pieceRows {
		options.MaxRowsPerSegment = new(int64(pieceRows))
	}
	if count := options.NumIndicesToMerge; count != nil {
		options.NumIndicesToMerge = new(min(*count, 1))
	}
	return options
}

// run interrupts the builds of a second call at the deadline.
func (l TimeLimit) run(ctx context.Context, build func(context.Context) error) error {
	if !l.IsSecond {
		return build(ctx)
	}
	limited, cancel := context.WithDeadline(ctx, l.Deadline)
	defer cancel()
	err := build(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return errOutOfTime
	}
	return err
}
