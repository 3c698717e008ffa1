package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	// deepest stops a catalog or a storage whose names run in a circle.
	deepest = 64
	// catalogRequests is how many are in flight at once.
	catalogRequests = 8
)

// catalogWalker asks a catalog for its tables.
type catalogWalker struct {
	namespace *Namespace
	database  []string
	// located saves asking where each table is at every scan. Its keys are quoted ids.
	located map[string]*table.Table
}

func (w *catalogWalker) walk(ctx context.Context, filter *sieve, warn func(string)) ([]Found, error) {
	var tables, failures []Found
	for databases := [][]string{w.database}; len(databases) > 0; databases = databases[1:] {
		ids, children, err := w.list(ctx, databases[0], filter.OwnTablesOnly, warn)
		if err != nil && len(databases[0]) == len(w.database) && ids == nil {
			return nil, err
		} else if err != nil && !hasCode(err, codeNoNamespace) {
			failures = append(failures, Found{ID: databases[0], Err: err})
		}
		for _, id := range ids {
			if below := id[len(w.database):]; !filter.excludes(below) && filter.includes(below) {
				tables = append(tables, Found{ID: id})
			}
		}
		databases = append(databases, slices.DeleteFunc(children, func(id []string) bool { return filter.excludes(id[len(w.database):]) })...)
	}
	err := work.InParallel(ctx, len(tables), catalogRequests, func(ctx context.Context, i int) error {
		tables[i] = w.look(ctx, tables[i].ID)
		return nil
	})
	w.located = map[string]*table.Table{}
	for _, found := range tables {
		if found.Err == nil {
			w.located[Quote(found.ID)] = found.table
		}
	}
	isDeclared := func(found Found) bool { return found.Err != nil && errs.KindOf(found.Err) == errs.Declared }
	return append(slices.DeleteFunc(tables, isDeclared), failures...), err
}

func (w *catalogWalker) list(ctx context.Context, database []string, ownTablesOnly bool, warn func(string)) (tables, children [][]string, _ error) {
	if len(database) > deepest {
		return nil, nil, errs.New(errs.Refused, "namespaces are nested more than %d deep", deepest)
	}
	tables, err := w.namespace.Tables(ctx, database)
	s, isService := w.namespace.catalog.(*service)
	if err != nil || ownTablesOnly || !isService {
		return tables, nil, err
	}
	names, err := s.listAll(ctx, listNamespaces, database)
	// A client may be older than our use of this operation.
	if _, isClient := s.transport.(Client); hasCode(err, codeUnsupported) || err != nil && isClient {
		warn(fmt.Sprintf("child namespaces were left out: %v", err))
		return tables, nil, nil
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		children = append(children, append(slices.Clone(database), name))
	}
	return tables, children, err
}

func (w *catalogWalker) look(ctx context.Context, id []string) (found Found) {
	defer func() {
		found.reopen = func(ctx context.Context) (*table.Snapshot, error) {
			return w.namespace.Open(ctx, id, connect.Config{}, 0, "")
		}
	}()
	if known := w.located[Quote(id)]; known != nil {
		if found = look(ctx, id, known); found.Err == nil {
			// The catalog may have moved it since, so it is asked before any work.
			found.seen = found.seen.Add(-Fresh)
			return found
		}
	}
	place, env, err := w.namespace.locate(ctx, id, connect.Config{})
	var located *table.Table
	if err == nil {
		located, err = table.At(env, place.location)
	}
	if err != nil {
		return Found{ID: id, Err: err}
	}
	if found = look(ctx, id, located); errors.Is(found.Err, table.ErrNoTable) {
		found.Err = place.explainAbsence(ctx, id, found.Err)
	}
	return found
}
