package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const tableHelp = `TABLE is a path, or a file://, s3://, gs://, az:// or abfss:// URI. With
--namespace it is an id: my_db.events, or as JSON, '["my_db", "a.b"]'.
If that is no table but a folder or a database, it stands for all tables in it.`

// target is the flags that say what a command's TABLE is, and how to reach it.
type target struct {
	out                         *console
	command                     *cobra.Command
	impl                        string
	filter                      core.TableFilter
	propertyTexts, storageTexts []string
	properties, storage         map[string]string
}

// addTargetFlags also has command check its arguments.
func addTargetFlags(command *cobra.Command, out *console) *target {
	t, flags := &target{out: out, command: command}, command.Flags()
	flags.StringArrayVar(&t.storageTexts, "storage-option", nil, "One of stock Lance's storage options, as `KEY=VALUE`. Repeat it for more.")
	flags.StringVar(&t.impl, "namespace", "", "Find TABLE by its id, in a namespace of this `KIND`: dir or rest.")
	flags.StringArrayVar(&t.propertyTexts, "namespace-property", nil,
		"A property of the namespace, as `KEY=VALUE`: root=... for dir, uri=... for rest. Repeat it for more.")
	flags.BoolVar(&t.filter.OwnTablesOnly, "database", false,
		"TABLE is a database of the namespace. Only maintain and watch then go into its child namespaces. The root is '[]'.")
	flags.StringArrayVar(&t.filter.Include, "include", nil, "Of many tables, take only those that match this `PATTERN`, such as 'team/*'. Repeat it for more.")
	flags.StringArrayVar(&t.filter.Exclude, "exclude", nil, "Leave out the tables and folders that match this `PATTERN`. Repeat it for more.")
	command.Args = func(command *cobra.Command, args []string) error {
		return cmp.Or(t.readFlags(), asInUsage(command, args))
	}
	return t
}

// readFlags has its error reported first: after a missing =, the stray argument is a value, and must not be quoted.
func (t *target) readFlags() (err error) {
	if t.storage, err = keyValues("storage-option", t.storageTexts); err != nil {
		return err
	}
	if t.properties, err = keyValues("namespace-property", t.propertyTexts); err != nil {
		return err
	}
	if t.impl == "" && (t.filter.OwnTablesOnly || len(t.properties) > 0) {
		return errs.New(errs.Invalid, "--database and --namespace-property need --namespace")
	}
	return nil
}

func keyValues(flag string, texts []string) (map[string]string, error) {
	values := map[string]string{}
	for _, text := range texts {
		key, value, found := strings.Cut(text, "=")
		if !found || key == "" {
			return nil, errs.New(errs.Invalid, "--%s takes KEY=VALUE", flag)
		}
		values[key] = value
	}
	return values, nil
}

func parseID(text string) (id []string, _ error) {
	if !strings.HasPrefix(text, "[") {
		return strings.Split(text, "."), nil
	} else if json.Unmarshal([]byte(text), &id) != nil {
		return nil, errs.New(errs.Invalid, "the id %s is not a JSON list of strings", printable(text))
	}
	return id, nil
}

func (t *target) warn(message string) {
	_, _ = fmt.Fprintf(t.out.stderr, "lancecompact: warning: %s\n", message)
}

type visitor = func(context.Context, *core.Dataset) (report, error)

// run calls visit with the table, or with each table of the root.
func (t *target) run(ctx context.Context, name string, visit visitor) (report, error) {
	return t.runEither(ctx, name, t.filter, visit, func(ctx context.Context, root *core.Root) (databaseReport, error) {
		return t.walk(ctx, root, visit, true)
	})
}

// runEither takes a name for a root if it is no table's, and tables are under it.
func (t *target) runEither(
	ctx context.Context, name string, filter core.TableFilter, onTable visitor, onRoot func(context.Context, *core.Root) (databaseReport, error),
) (report, error) {
	dataset, root, failure := t.open(ctx, name, filter)
	if dataset != nil {
		return onTable(ctx, dataset)
	} else if root == nil {
		return nil, failure
	}
	t.out.hasManyTables = true
	done, err := onRoot(core.WithWarnings(ctx, t.warn), root)
	isFiltered := len(filter.Include)+len(filter.Exclude) > 0
	switch {
	case failure != nil && len(done.Tables) == 0 && (err == nil && !isFiltered && !done.leftSomeOut || err != nil && core.KindOf(err) == core.KindNotFound):
		return nil, failure
	case err != nil:
		return nil, databaseError{err, done}
	}
	return done, nil
}

// open gives a table, or else perhaps a root, beside the failure to open it as a table if that was tried.
func (t *target) open(ctx context.Context, name string, filter core.TableFilter) (_ *core.Dataset, _ *core.Root, failure error) {
	var dataset *core.Dataset
	if t.impl == "" {
		if dataset, failure = core.Open(ctx, name, core.OpenOptions{StorageOptions: t.storage, Warn: t.warn}); failure == nil || core.KindOf(failure) != core.KindNotFound {
			return dataset, nil, failure
		}
		// Its storage options have been warned of.
		root, err := core.OpenRoot(name, core.OpenOptions{StorageOptions: t.storage}, filter)
		return nil, root, cmp.Or(err, failure)
	}
	id, err := parseID(name)
	if err != nil {
		return nil, nil, err
	}
	namespace, err := core.ConnectNamespace(t.impl, core.NamespaceOptions{Properties: t.properties, StorageOptions: t.storage, Warn: t.warn})
	if err != nil {
		return nil, nil, err
	}
	if !t.filter.OwnTablesOnly && len(id) > 0 {
		if dataset, failure = namespace.Open(ctx, id, core.OpenOptions{}); failure == nil || core.KindOf(failure) != core.KindNotFound {
			return dataset, nil, failure
		}
	}
	root, err := namespace.Root(id, filter)
	return nil, root, cmp.Or(err, failure)
}
