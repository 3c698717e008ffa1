// Package namespace finds tables through a catalog: a table's id gives its location, its storage options and,
// where the catalog manages versions, the way to commit.
package namespace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Config says how to reach a namespace and its tables.
type Config struct {
	Properties map[string]string
	// Storage has the caller's options. Its Warn is also told of properties that are ignored.
	Storage connect.Config
	// Client, if it is set, answers in place of a built-in implementation.
	Client Client
	// WriterVersion goes into the manifests that we write.
	WriterVersion string
}

// Namespace is a catalog of tables. It is safe for concurrent use.
type Namespace struct {
	catalog catalog
	config  Config
}

type catalog interface {
	// String names it for people, without any secret.
	String() string
	// tableNames lists a database's own tables, declared ones too. A database that is missing is NotFound.
	tableNames(ctx context.Context, database []string) ([]string, error)
	// find says where a table is. storage has the caller's options.
	find(ctx context.Context, id []string, storage connect.Config) (*entry, error)
}

// entry is what a catalog knows of a table.
type entry struct {
	location  string
	storage   connect.Config
	committer table.Committer
	// onlyDeclared is asked if the location holds no version.
	onlyDeclared func(ctx context.Context) (bool, error)
}

// Connect checks the properties. It sends no request.
func Connect(impl string, config Config) (_ *Namespace, err error) {
	if _, err := connect.New(config.Storage); err != nil {
		return nil, err
	}
	n := &Namespace{config: config}
	switch {
	case config.Client != nil:
		n.catalog = &service{transport: config.Client, name: fmt.Sprintf("the namespace %q", impl), secrets: secretsOf(config)}
	case impl == "dir":
		n.catalog, err = newDirectory(config)
	case impl == "rest":
		n.catalog, err = newREST(config)
	default:
		err = errs.New(errs.Unsupported, `the namespace implementation %q is not built in: only "dir" and "rest" are`, impl)
	}
	if err != nil {
		return nil, err
	}
	return n, nil
}

// Tables returns the full ids of a database's own tables, declared ones too, in order of name.
// The root's id is empty.
func (n *Namespace) Tables(ctx context.Context, database []string) ([][]string, error) {
	if err := checkNames(database); err != nil {
		return nil, err
	}
	names, err := n.catalog.tableNames(ctx, database)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	ids := [][]string{}
	for _, name := range slices.Compact(names) {
		ids = append(ids, append(slices.Clone(database), name))
	}
	return ids, nil
}

// Open loads a table at a tag, else at a version, else at its latest version. own adds to the namespace's
// storage options. A table that has no version yet is of the kind Declared.
func (n *Namespace) Open(ctx context.Context, id []string, own connect.Config, version uint64, tag string) (*table.Snapshot, error) {
	found, env, err := n.locate(ctx, id, own)
	if err != nil {
		return nil, err
	}
	snapshot, err := table.Open(ctx, env, found.location, version, tag)
	if errors.Is(err, table.ErrNoTable) {
		err = found.explainAbsence(ctx, id, err)
	}
	return snapshot, err
}

func (n *Namespace) locate(ctx context.Context, id []string, own connect.Config) (_ *entry, env table.Environment, _ error) {
	if len(id) == 0 {
		return nil, env, errs.New(errs.Invalid, "a table's id needs at least one name")
	} else if err := checkNames(id); err != nil {
		return nil, env, err
	}
	if own.Environment == nil {
		own.Environment = n.config.Storage.Environment
	}
	if _, err := connect.New(own); err != nil {
		return nil, env, err
	}
	found, err := n.catalog.find(ctx, id, connect.Config{
		Options: merged(n.config.Storage.Options, own.Options), Environment: own.Environment, Transports: n.config.Storage.Transports,
	})
	if err != nil {
		return nil, env, err
	}
	stores, err := connect.New(found.storage)
	if err != nil {
		return nil, env, err
	}
	env = environment(stores, n.config.WriterVersion)
	env.Committer = found.committer
	return found, env, nil
}

// explainAbsence takes the error of a location that holds no version.
func (e *entry) explainAbsence(ctx context.Context, id []string, err error) error {
	if declared, checkErr := e.onlyDeclared(ctx); checkErr == nil && declared {
		return errs.New(errs.Declared, "the table %s is only declared: nothing has been written to it", Quote(id))
	}
	return err
}

// Quote writes an id for people, with the bounds of each name in plain sight.
func Quote(id []string) string {
	quoted := make([]string, len(id))
	for i, name := range id {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func environment(stores *connect.Stores, writerVersion string) table.Environment {
	return table.Environment{OpenStore: store.NewLocal, OpenBucket: stores.OpenAddress, WriterVersion: writerVersion, Getenv: stores.Getenv}
}

func checkNames(id []string) error {
	if slices.ContainsFunc(id, func(name string) bool { return name == "" || !utf8.ValidString(name) }) {
		return errs.New(errs.Invalid, "the id %s has a name that is empty or not UTF-8", Quote(id))
	}
	return nil
}

func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}
