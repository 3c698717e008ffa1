package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/namespace"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// TableFilter chooses among the tables of a [Root]. The zero value takes all.
//
// A pattern is matched against a table's id below the root, such as team/events, as .gitignore matches a path: * stops
// at a slash and ** does not, one without a slash matches at any depth, and a folder stands for all that is in it.
type TableFilter struct {
	// Include, unless it is empty, has the only patterns to take. Exclude wins over it.
	Include []string `json:"include"`
	Exclude []string `json:"exclude"`
	// OwnTablesOnly leaves out the child namespaces of a database.
	OwnTablesOnly bool `json:"own_tables_only"`
}

// Root is a place with tables: a folder, a prefix of a bucket, or a database of a catalog, with all that is nested in it.
// It may also be one table. It is safe for concurrent use, and holds nothing that needs closing.
type Root struct {
	engine *Engine
	root   *namespace.Root
	warn   func(message string)
}

// OpenRoot takes a path or a URI, as [Open] does, but no version or tag. It sends no request.
func OpenRoot(uri string, options OpenOptions, filter TableFilter) (*Root, error) {
	return defaultEngine().OpenRoot(uri, options, filter)
}

// OpenRoot is the function [OpenRoot], for tables whose jobs keep to e's limits.
func (e *Engine) OpenRoot(uri string, options OpenOptions, filter TableFilter) (_ *Root, err error) {
	defer errs.Recover(&err)
	if options.Version != 0 || options.Tag != "" {
		return nil, errs.New(errs.Invalid, "a root has no version or tag")
	}
	root, err := namespace.FolderRoot(uri, e.storage(options.StorageOptions, options.Environment, options.Warn), Version, namespace.Filter(filter))
	if err != nil {
		return nil, err
	}
	return &Root{e, root, options.Warn}, nil
}

// Root returns a database, whose id may be empty. It sends no request.
func (n *Namespace) Root(database []string, filter TableFilter) (_ *Root, err error) {
	defer errs.Recover(&err)
	root, err := n.namespace.Root(database, namespace.Filter(filter))
	if err != nil {
		return nil, err
	}
	return &Root{n.engine, root, n.warn}, nil
}

// Root returns one that has only d's table.
func (d *Dataset) Root() *Root {
	return &Root{d.engine, namespace.TableRoot(d.snapshot.Load().Table), d.warn}
}

// String names the root for people. It holds no secret.
func (r *Root) String() string { return r.root.Name }

// warner may be called from many goroutines, and passes on one warning at a time.
func (r *Root) warner(ctx context.Context) func(message string) {
	warn, _ := ctx.Value(warningsKey{}).(func(string))
	var mutex sync.Mutex
	return func(message string) {
		mutex.Lock()
		defer mutex.Unlock()
		switch {
		case warn != nil:
			warn(message)
		case r.warn != nil:
			r.warn(message)
		default:
			r.engine.log(ctx, message, r.root.Name)
		}
	}
}

// naming has each warning say which table it is about.
func naming(found *namespace.Found, warn func(message string)) func(message string) {
	return func(message string) {
		if len(found.ID) > 0 && !strings.Contains(message, found.URI) {
			message = found.URI + ": " + message
		}
		warn(message)
	}
}

// conclude leaves out the tables that were passed over, and makes one error of the failures.
func conclude[T any](ctx context.Context, r *Root, outcomes []TableOutcome[T]) ([]TableOutcome[T], error) {
	outcomes = slices.DeleteFunc(outcomes, func(outcome TableOutcome[T]) bool {
		return isAny(outcome.Err, namespace.ErrGone, errSwitchedOff, errNotReached)
	})
	if ctx.Err() != nil {
		return outcomes, ctx.Err()
	} else if len(r.root.Database) > 0 {
		return outcomes, failuresOf(namespace.Quote(r.root.Database), outcomes)
	}
	return outcomes, failuresOf(r.root.Name, outcomes)
}

var errNotReached = errors.New("the table's turn did not come")

func outcomesFor[T any](found []namespace.Found) []TableOutcome[T] {
	outcomes := make([]TableOutcome[T], len(found))
	for i, each := range found {
		outcomes[i] = TableOutcome[T]{ID: append([]string{}, each.ID...), URI: each.URI, Err: errNotReached}
	}
	return outcomes
}

// VisitOptions steer [ForEachUnder].
type VisitOptions struct {
	// Resources bound the jobs of all the tables together.
	Resources Resources
	// IsUpkeep takes the neediest tables first, and leaves out, with a warning, those whose config switches upkeep off.
	IsUpkeep bool
}

// ForEachUnder opens a root's tables and calls visit, for several at once. The outcomes are in order of id.
// A table that fails does not stop the others. The error then names every failure and has the kind of the first,
// and the outcomes are returned with it. Only the end of ctx cuts them short.
func ForEachUnder[T any](
	ctx context.Context, r *Root, options VisitOptions, visit func(ctx context.Context, dataset *Dataset) (T, error),
) (_ []TableOutcome[T], err error) {
	defer errs.Recover(&err)
	limits, err := options.Resources.check()
	if err != nil {
		return nil, err
	}
	warn := r.warner(ctx)
	found, err := r.root.Scan(ctx, warn)
	if err != nil {
		return nil, err
	}
	s, outcomes := newSchedule(r.engine, limits), outcomesFor[T](found)
	var turns []work.Turn
	for i, c := range openAll(ctx, found, func(ctx context.Context, _ int, snapshot *table.Snapshot) (need, error) {
		n := need{isLarge: isLargeTable(snapshot)}
		if !options.IsUpkeep {
			return n, nil
		} else if _, err := (MaintainOptions{}).forTable(snapshot.Manifest.Config); err != nil {
			return n, err
		}
		n.score = needOf(ctx, snapshot, MaintainOptions{Full: true}).score
		return n, nil
	}) {
		turns = append(turns, c.turn(ctx, func(float64) {
			start, warn := time.Now(), naming(c.Found, warn)
			outcomes[i].Value, outcomes[i].Err = withDataset(WithWarnings(ctx, warn), s, c, visit)
			if outcomes[i].Elapsed = time.Since(start); errors.Is(outcomes[i].Err, errSwitchedOff) {
				warn(fmt.Sprintf("it was left out, since %v", errSwitchedOff))
			}
		}))
	}
	s.lanes.Add(turns)
	s.lanes.Wait()
	return conclude(ctx, r, outcomes)
}
