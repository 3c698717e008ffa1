package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Root is a place that has tables, at any depth. It remembers enough to find them again cheaply, and is safe for concurrent use.
type Root struct {
	// Name is for people, and holds no secret.
	Name string
	// Database starts each id. It is empty for a folder.
	Database []string
	// Files is nil unless the root is a folder.
	Files  store.Store
	Filter Filter

	mutex  sync.Mutex
	walker walker
}

type walker interface {
	walk(ctx context.Context, filter *sieve, warn func(message string)) ([]Found, error)
}

// Found is a table, or a place that could not be searched.
type Found struct {
	// ID is empty if the root itself is the table.
	ID []string
	// URI is empty if a catalog would not give it.
	URI  string
	Head table.Head
	Err  error

	seen  time.Time
	table *table.Table
	// reopen, unless it is nil, asks the catalog where the table is by now.
	reopen func(ctx context.Context) (*table.Snapshot, error)
}

// ErrGone marks a table that was dropped or deregistered.
var ErrGone = errors.New("the table is gone")

// Fresh is how long what was seen of a table is taken for its latest state.
const Fresh = 5 * time.Second

func look(ctx context.Context, id []string, t *table.Table) Found {
	head, err := t.Head(ctx)
	return Found{ID: id, URI: t.URI, Head: head, Err: err, seen: time.Now(), table: t}
}

// Open loads the latest version.
func (f *Found) Open(ctx context.Context) (snapshot *table.Snapshot, err error) {
	switch {
	case f.Err != nil:
		return nil, f.Err
	case time.Since(f.seen) < Fresh:
		snapshot, err = f.table.Load(ctx, f.Head)
	case f.reopen != nil:
		snapshot, err = f.reopen(ctx)
	default:
		snapshot, err = f.table.Load(ctx, table.Head{})
	}
	if len(f.ID) == 0 {
		return snapshot, err
	} else if errors.Is(err, table.ErrNoTable) || hasCode(err, codeNoTable) || err == nil && f.reopen == nil && isDeregistered(ctx, f.table) {
		return nil, ErrGone
	}
	return snapshot, err
}

func isDeregistered(ctx context.Context, t *table.Table) bool {
	_, err := t.Store.Stat(ctx, deregisteredMarker)
	return err == nil
}

// Scan finds the tables, in order of id. It fails only if the root itself cannot be searched.
func (r *Root) Scan(ctx context.Context, warn func(message string)) (_ []Found, err error) {
	defer errs.Recover(&err)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	filter := &sieve{r.Filter, map[string]bool{}}
	found, err := r.walker.walk(ctx, filter, warn)
	if err != nil {
		return nil, err
	}
	filter.warnOfUnmatched(r.Name, warn)
	slices.SortStableFunc(found, func(a, b Found) int { return slices.Compare(a.ID, b.ID) })
	return found, ctx.Err()
}

// FolderRoot is a table, or a folder or a prefix with tables. It sends no request.
func FolderRoot(uri string, storage connect.Config, writerVersion string, filter Filter) (*Root, error) {
	address, err := store.ParseAddress(uri)
	if err != nil {
		return nil, err
	}
	stores, err := connect.New(storage)
	if err != nil {
		return nil, err
	}
	files, err := stores.OpenAddress(address, nil)
	if err != nil {
		return nil, err
	}
	w := &folderWalker{root: address, files: files, env: environment(stores, writerVersion)}
	return &Root{Name: address.String(), Files: files, Filter: filter, walker: w}, filter.check()
}

// Root is a database and its child namespaces. It sends no request.
func (n *Namespace) Root(database []string, filter Filter) (*Root, error) {
	r := &Root{Name: n.catalog.String(), Database: slices.Clone(database), Filter: filter}
	if r.walker = (&catalogWalker{namespace: n, database: r.Database}); len(database) > 0 {
		r.Name = fmt.Sprintf("%s in %s", Quote(database), r.Name)
	}
	if d, isDirectory := n.catalog.(*directory); isDirectory && !filter.OwnTablesOnly {
		stores, err := connect.New(d.tableStorage(n.config.Storage))
		if err != nil {
			return nil, err
		}
		r.Files = d.files
		r.walker = &folderWalker{root: d.root, files: d.files, env: environment(stores, n.config.WriterVersion), catalog: d, database: r.Database}
	}
	return r, errors.Join(checkNames(database), filter.check())
}

// TableRoot has one table.
func TableRoot(t *table.Table) *Root { return &Root{Name: t.URI, walker: oneTable{t}} }

type oneTable struct{ *table.Table }

func (t oneTable) walk(ctx context.Context, _ *sieve, _ func(string)) ([]Found, error) {
	return []Found{look(ctx, nil, t.Table)}, nil
}
