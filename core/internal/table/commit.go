package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table/segseq"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Change is one operation on its way into a table.
type Change struct {
	// ReadVersion is the version that the work was based on. Zero means whichever is the latest.
	ReadVersion uint64
	// Checked is a later version, up to which the history has already passed Check. It may be zero.
	Checked uint64
	// Check may refuse each later transaction. Overwrites, restores and unknown operations never reach it.
	// It may be nil.
	Check Visitor
	// Apply turns a draft, which starts as the latest version, into the next. It runs again on each rebase.
	// A cleanup can hide transactions from Check, so Apply must make sure that the draft still suits it.
	// If it returns no transaction, there is nothing to commit.
	Apply func(ctx context.Context, draft *Draft) (*pb.Transaction, error)

	// loadLedger, if it is set, stands in for the base version's ledger.
	loadLedger func(ctx context.Context, base *Snapshot) (*segseq.Ledger, error)
}

// ErrOutcomeUnknown marks a commit that may have landed, so whatever it names must stay.
var ErrOutcomeUnknown = errors.New("the commit may or may not have landed, so its files were kept")

var errVersionTaken = errors.New("another writer took the version")

const (
	commitAttempts = 100
	backoffStep    = time.Millisecond
	quickAttempt   = time.Second
)

// attempts is what the tries at one commit remember.
type attempts struct {
	checks  Checks
	numbers segseq.Reservations
}

// Commit publishes a change as the table's next version, rebasing it for as long as others get there first.
func (t *Table) Commit(ctx context.Context, change Change) (*Snapshot, error) {
	change.Checked = max(change.Checked, change.ReadVersion)
	memory := &attempts{numbers: segseq.Reservations{}}
	for attempt := range commitAttempts {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(rand.N(1 + time.Duration(attempt)*backoffStep)):
		}
		committed, err := t.attempt(ctx, &change, memory)
		if !errors.Is(err, errVersionTaken) {
			return committed, err
		}
	}
	return nil, Retryable("other writers got there first %d times in a row", commitAttempts)
}

// catchUp checks the transactions that the change has not seen, and returns the latest version.
func (t *Table) catchUp(ctx context.Context, change *Change, listed listing, memory *attempts) (base *Snapshot, err error) {
	if listed.latest < change.Checked {
		return nil, incompatible("the table is at version %d, but was at %d: it has been replaced", listed.latest, change.Checked)
	}
	if change.ReadVersion == 0 && change.Checked == 0 {
		change.Checked = listed.latest
	}
	var complete bool
	err = work.Together(ctx, func(ctx context.Context) (err error) {
		complete, err = t.history(ctx, listed, change.Checked, func(version uint64, other *pb.Transaction) error {
			if memory.numbers.Note(other); change.ReadVersion == 0 {
				return nil
			} else if err := checkFollowable(version, other); err != nil || change.Check == nil {
				return err
			}
			return change.Check(version, other)
		})
		return err
	}, func(ctx context.Context) (err error) {
		// Only a version that has a successor is ever cleaned up.
		if base, err = t.load(ctx, listed.naming, listed.latest); err != nil && errs.KindOf(err) == errs.NotFound {
			return errVersionTaken
		}
		return err
	})
	if !complete {
		clear(memory.numbers)
	}
	if err == nil {
		change.Checked = listed.latest
	}
	return base, err
}

func (t *Table) attempt(ctx context.Context, change *Change, memory *attempts) (*Snapshot, error) {
	began := time.Now()
	listed, err := t.list(ctx, cmp.Or[uint64](change.Checked, onlyLatest))
	if err != nil {
		return nil, err
	}
	base, err := t.catchUp(ctx, change, listed, memory)
	if err != nil {
		return nil, err
	}
	draft, err := change.newDraft(ctx, base, &memory.checks)
	if err != nil {
		return nil, err
	}
	transaction, err := change.Apply(ctx, draft)
	if errors.Is(err, fs.ErrNotExist) && errors.Is(t.checkListedLast(ctx, base), errVersionTaken) {
		// A cleanup may have taken a file that only the base needed.
		return nil, errVersionTaken
	} else if err != nil {
		return nil, err
	} else if transaction == nil {
		return base, nil
	}
	transaction.ReadVersion, transaction.Uuid = cmp.Or(change.ReadVersion, base.Version()), uuid.NewString()
	if err := draft.deriveIndexCatchUp(ctx, transaction.ReadVersion); err != nil {
		return nil, err
	}
	if err := draft.writeNumbers(ctx, transaction, memory.numbers); err != nil {
		return nil, err
	}
	stillLatest := func(ctx context.Context) error { return t.checkStillLatest(ctx, base, began) }
	if err := t.publish(ctx, draft, transaction, stillLatest); err != nil {
		return nil, err
	}
	t.tidy(context.WithoutCancel(ctx), draft, listed)
	t.recent.Store(&draft.Snapshot)
	return &draft.Snapshot, nil
}

// checkStillLatest guards against a cleanup, which frees the names of versions: a put under one would seem to land.
// Listing is slow on object stores, so a quick attempt only looks for its base, which is cleaned up no later than its successor.
func (t *Table) checkStillLatest(ctx context.Context, base *Snapshot, since time.Time) error {
	if t.env.Committer != nil {
		return nil
	} else if time.Since(since) > quickAttempt {
		return t.checkListedLast(ctx, base)
	}
	_, err := t.Store.Stat(ctx, base.naming.path(base.Version()))
	if errors.Is(err, fs.ErrNotExist) {
		return errVersionTaken
	}
	return err
}

func (t *Table) checkListedLast(ctx context.Context, base *Snapshot) error {
	listed, err := t.list(ctx, onlyLatest)
	if err == nil && listed.latest != base.Version() {
		return errVersionTaken
	}
	return err
}

// tidy follows a commit. Readers look past a stale hint and a lower mark, so a failure costs nothing.
func (t *Table) tidy(ctx context.Context, committed *Draft, listed listing) {
	if t.hasHint(ctx, listed) {
		_ = t.Store.Put(ctx, HintPath, fmt.Appendf(nil, `{"version":%d}`, committed.Version()))
	}
	for _, path := range committed.staleMarks {
		_ = t.Store.Delete(ctx, path)
	}
}

// publish writes the draft if a last check passes, and leaves nothing behind if that definitely failed.
func (t *Table) publish(ctx context.Context, draft *Draft, transaction *pb.Transaction, check func(context.Context) error) (err error) {
	draft.seal(transaction)
	encoded, err := proto.Marshal(transaction)
	if err != nil {
		return errs.New(errs.Internal, "cannot encode the transaction: %w", err)
	}
	data, err := encodeManifest(&draft.Snapshot, encoded)
	if err != nil {
		return err
	}
	draft.digest = maphash.Bytes(digestSeed, data)
	if name := draft.Manifest.TransactionFile; name != "" {
		path := TransactionsFolder + "/" + name
		defer func() {
			if err != nil && !errors.Is(err, ErrOutcomeUnknown) {
				_ = t.Store.Delete(context.WithoutCancel(ctx), path)
			}
		}()
		// This need not be durable: readers prefer the copy in the manifest.
		err = work.Together(ctx, func(context.Context) error { return t.Store.Put(ctx, path, encoded) }, check)
	} else {
		err = check(ctx)
	}
	if err != nil {
		return err
	}
	if t.env.Committer != nil {
		return t.commitManifest(ctx, draft.naming, draft.Version(), data)
	}
	return t.putManifest(ctx, draft.naming.path(draft.Version()), data)
}

// putManifest reads back after a failure, since a put can land and still report one.
func (t *Table) putManifest(ctx context.Context, path string, data []byte) error {
	putErr := t.Store.PutNew(ctx, path, data)
	if putErr == nil {
		return nil
	}
	stored, err := t.Store.ReadAll(context.WithoutCancel(ctx), path)
	switch {
	case err == nil && bytes.Equal(stored, data):
		return nil
	case errors.Is(err, fs.ErrNotExist) && errors.Is(putErr, store.ErrUncertain):
		// The request may still be on its way.
		return errs.New(errs.KindOf(putErr), "%w: %w", ErrOutcomeUnknown, putErr)
	case err == nil, errors.Is(err, fs.ErrNotExist) && errors.Is(putErr, fs.ErrExist):
		return errVersionTaken
	case errors.Is(err, fs.ErrNotExist):
		return putErr
	}
	return errs.New(errs.IO, "%w: %w; reading back: %w", ErrOutcomeUnknown, putErr, err)
}
