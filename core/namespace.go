package core

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/namespace"
)

// NamespaceClient answers one operation of the Lance Namespace specification: namespace_exists, list_namespaces,
// list_tables, describe_table, list_table_versions, describe_table_version or create_table_version. Request and response are that
// operation's JSON, and the response to one that failed is {"error": text, "code": number}.
// It is called from any goroutine.
type NamespaceClient func(ctx context.Context, operation string, request []byte) (response []byte, err error)

// NamespaceOptions say how to reach a namespace and its tables.
type NamespaceOptions struct {
	// Properties are stock Lance's, such as root for "dir" and uri for "rest".
	Properties map[string]string
	// StorageOptions, Environment and Warn are as in OpenOptions. Warn is also told of ignored properties.
	StorageOptions map[string]string
	Environment    map[string]string
	Warn           func(message string)
	// Client, if it is set, stands in for an implementation that is not built in.
	Client NamespaceClient
}

// Namespace is a catalog of tables. An id is a list of names: those of a database, then the table's own.
// It is safe for concurrent use, and holds nothing that needs closing.
type Namespace struct {
	engine    *Engine
	namespace *namespace.Namespace
	warn      func(message string)
}

// ConnectNamespace checks the options for the implementation "dir" or "rest", or for a Client. It sends no request.
func ConnectNamespace(impl string, options NamespaceOptions) (*Namespace, error) {
	return defaultEngine().ConnectNamespace(impl, options)
}

// ConnectNamespace is the function [ConnectNamespace], for tables whose jobs keep to e's limits.
func (e *Engine) ConnectNamespace(impl string, options NamespaceOptions) (_ *Namespace, err error) {
	defer errs.Recover(&err)
	connected, err := namespace.Connect(impl, namespace.Config{
		Properties:    options.Properties,
		Storage:       e.storage(options.StorageOptions, options.Environment, options.Warn),
		Client:        namespace.Client(options.Client),
		WriterVersion: Version,
	})
	if err != nil {
		return nil, err
	}
	return &Namespace{e, connected, options.Warn}, nil
}

// Tables returns the full ids of a database's own tables, in order of name. The root's id is empty.
// Opening one that is only declared gives KindDeclared.
func (n *Namespace) Tables(ctx context.Context, database []string) (_ [][]string, err error) {
	defer errs.Recover(&err)
	return n.namespace.Tables(ctx, database)
}

// Open opens a table. The dataset renews the credentials that the namespace vends, and commits through the namespace
// if that manages its versions. Storage options add to the namespace's.
func (n *Namespace) Open(ctx context.Context, id []string, options OpenOptions) (_ *Dataset, err error) {
	defer errs.Recover(&err)
	storage := n.engine.storage(options.StorageOptions, options.Environment, options.Warn)
	snapshot, err := n.namespace.Open(ctx, id, storage, options.Version, options.Tag)
	if err != nil {
		return nil, err
	}
	if options.Warn == nil {
		return n.engine.newDataset(snapshot, n.warn), nil
	}
	return n.engine.newDataset(snapshot, options.Warn), nil
}

// TableOutcome is what became of one table of a database or a [Root]: a Value, or else an error.
type TableOutcome[T any] struct {
	// ID is empty if the root itself is the table. In a folder it is the path, without the suffix .lance.
	ID    []string
	Value T
	Err   error
	// URI may be empty if the table could not be opened.
	URI     string
	Elapsed time.Duration
}

// ForEachTable opens a database's tables in turn and calls visit, but skips those that are only declared.
// A table that fails does not stop the others. The error then names every failure and has the kind of the first,
// and the outcomes are returned with it. Only the end of ctx cuts them short.
func ForEachTable[T any](
	ctx context.Context, n *Namespace, database []string, visit func(ctx context.Context, dataset *Dataset) (T, error),
) ([]TableOutcome[T], error) {
	ids, err := n.Tables(ctx, database)
	if err != nil {
		return nil, err
	}
	outcomes := []TableOutcome[T]{}
	for _, id := range ids {
		if ctx.Err() != nil {
			return outcomes, ctx.Err()
		}
		outcome, start := TableOutcome[T]{ID: id}, time.Now()
		outcome.Value, outcome.Err = visitTable(ctx, n, id, func(ctx context.Context, dataset *Dataset) (T, error) {
			outcome.URI = dataset.URI()
			return visit(ctx, dataset)
		})
		err, outcome.Elapsed = outcome.Err, time.Since(start)
		if err == nil || KindOf(err) != KindDeclared {
			outcomes = append(outcomes, outcome)
		}
		if err != nil && ctx.Err() != nil {
			return outcomes, ctx.Err()
		}
	}
	return outcomes, failuresOf(namespace.Quote(database), outcomes)
}

func visitTable[T any](ctx context.Context, n *Namespace, id []string, visit func(context.Context, *Dataset) (T, error)) (value T, err error) {
	defer errs.Recover(&err)
	dataset, err := n.Open(ctx, id, OpenOptions{})
	if err != nil {
		return value, err
	}
	return visit(ctx, dataset)
}

func failuresOf[T any](place string, outcomes []TableOutcome[T]) error {
	var first error
	var lines []string
	for _, outcome := range outcomes {
		if outcome.Err == nil {
			continue
		} else if len(outcome.ID) == 0 {
			return outcome.Err
		} else if lines == nil {
			first = outcome.Err
		}
		lines = append(lines, fmt.Sprintf("\n  %s: %v", namespace.Quote(outcome.ID), outcome.Err))
	}
	if lines == nil {
		return nil
	}
	return errs.Like(first, "%d of the %d tables of %s failed:%s", len(lines), len(outcomes), place, strings.Join(lines, ""))
}

// CompactDatabase compacts each table of a database, as ForEachTable describes. Progress starts anew with each.
func (n *Namespace) CompactDatabase(ctx context.Context, database []string, options CompactionOptions, progress ProgressFunc) ([]TableOutcome[Metrics], error) {
	return ForEachTable(ctx, n, database, func(ctx context.Context, dataset *Dataset) (Metrics, error) {
		return dataset.Compact(ctx, options, progress)
	})
}
