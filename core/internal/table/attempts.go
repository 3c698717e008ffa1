package table

import (
	"context"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// attempts is what the tries at one commit remember. A try wins only if nobody commits while it runs,
// so beside busy writers each request that it repeats counts.
type attempts struct {
	// passed maps the key of each check to when it last passed.
	passed sync.Map
	// grants is by the index's name.
	grants map[string]*grant
}

type attemptsKey struct{}

// checkLifetime is how long the tries at a commit trust a check of their own files.
const checkLifetime = 5 * time.Second

// Recheck runs a check that some new files are still there, unless an earlier try at the same commit just has.
func Recheck(ctx context.Context, key string, check func() error) error {
	memory, inCommit := ctx.Value(attemptsKey{}).(*attempts)
	if !inCommit {
		return check()
	}
	if at, found := memory.passed.Load(key); found && time.Since(at.(time.Time)) < checkLifetime {
		return nil
	}
	err := check()
	if err == nil {
		memory.passed.Store(key, time.Now())
	}
	return err
}

// grant is some segment numbers for one index.
type grant struct {
	// The numbers follow after, and were chosen when the ledger was at known.
	known, after uint64
	count        int
	isMarked     bool
	staleMarks   []string
}

// note forgets the grants after a transaction that may have given out or erased numbers.
func (a *attempts) note(other *pb.Transaction) {
	switch other.Operation.(type) {
	case *pb.Transaction_Append, *pb.Transaction_Delete_, *pb.Transaction_Update_, *pb.Transaction_ReserveFragments_:
	default:
		clear(a.grants)
	}
}
