package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const tableHelp = `TABLE is a path, or a file://, s3://, gs://, az:// or abfss:// URI. With
--namespace it is an id: my_db.events, or as JSON, '["my_db", "a.b"]'.`

// target is the flags that say what a command's TABLE is, and how to reach it.
type target struct {
	out      *console
	impl     string
	database bool
	// orDatabase takes what is no table for a database, if it has tables.
	orDatabase                  bool
	propertyTexts, storageTexts []string
	properties, storage         map[string]string
}

// addTargetFlags also has command check its arguments.
func addTargetFlags(command *cobra.Command, out *console) *target {
	t, flags := &target{out: out}, command.Flags()
	flags.StringArrayVar(&t.storageTexts, "storage-option", nil, "One of stock Lance's storage options, as `KEY=VALUE`. Repeat it for more.")
	flags.StringVar(&t.impl, "namespace", "", "Find TABLE by its id, in a namespace of this `KIND`: dir or rest.")
	flags.StringArrayVar(&t.propertyTexts, "namespace-property", nil,
		"A property of the namespace, as `KEY=VALUE`: root=... for dir, uri=... for rest. Repeat it for more.")
	flags.BoolVar(&t.database, "database", false, "TABLE is a database of the namespace: work on each of its tables. The root is '[]'.")
	command.Args = func(command *cobra.Command, args []string) (err error) {
		// These come first: after a missing =, the stray argument is a value, and must not be quoted.
		if t.storage, err = keyValues("storage-option", t.storageTexts); err != nil {
			return err
		}
		if t.properties, err = keyValues("namespace-property", t.propertyTexts); err != nil {
			return err
		}
		if t.impl == "" && (t.database || len(t.properties) > 0) {
			return errs.New(errs.Invalid, "--database and --namespace-property need --namespace")
		}
		return asInUsage(command, args)
	}
	return t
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

// run calls visit with the table, or with each table of the database.
func (t *target) run(ctx context.Context, name string, visit visitor) (report, error) {
	if t.impl == "" {
		dataset, err := core.Open(ctx, name, core.OpenOptions{StorageOptions: t.storage, Warn: t.warn})
		if err == nil {
			return visit(ctx, dataset)
		}
		// Its storage options have been warned of.
		folder, unusable := core.ConnectNamespace("dir", core.NamespaceOptions{Properties: map[string]string{"root": name}, StorageOptions: t.storage})
		if unusable != nil {
			return nil, err
		}
		return t.walkInstead(core.WithWarnings(ctx, t.warn), err, folder, nil, visit)
	}
	id, err := parseID(name)
	if err != nil {
		return nil, err
	}
	namespace, err := core.ConnectNamespace(t.impl, core.NamespaceOptions{Properties: t.properties, StorageOptions: t.storage, Warn: t.warn})
	if err != nil {
		return nil, err
	} else if t.database || t.orDatabase && len(id) == 0 {
		return t.walk(ctx, namespace, id, visit)
	}
	dataset, err := namespace.Open(ctx, id, core.OpenOptions{})
	if err != nil {
		return t.walkInstead(ctx, err, namespace, id, visit)
	}
	return visit(ctx, dataset)
}

// walkInstead returns the failure to open a table, unless the command takes a database and the name is one's.
func (t *target) walkInstead(ctx context.Context, failure error, namespace *core.Namespace, id []string, visit visitor) (report, error) {
	if !t.orDatabase || core.KindOf(failure) != core.KindNotFound {
		return nil, failure
	}
	if tables, err := namespace.Tables(ctx, id); err != nil || len(tables) == 0 {
		return nil, failure
	}
	return t.walk(ctx, namespace, id, visit)
}

type tableReport struct {
	TableID []string `json:"table_id"`
	Report  report   `json:"report,omitempty"`
	Error   *failure `json:"error,omitempty"`
}

type databaseReport struct {
	Tables []tableReport `json:"tables"`
}

func (r databaseReport) text() string {
	return fmt.Sprintf("Done with %s.\n", counted(int64(len(r.Tables)), "table"))
}

// databaseError takes the outcomes of a walk that failed to where errors are printed.
type databaseError struct {
	error
	tables []tableReport
}

func (e databaseError) Unwrap() error { return e.error }

// walk prints each table's text as soon as it has it. JSON is one object, at the end.
func (t *target) walk(ctx context.Context, namespace *core.Namespace, database []string, visit visitor) (report, error) {
	outcomes, err := core.ForEachTable(ctx, namespace, database, func(ctx context.Context, dataset *core.Dataset) (report, error) {
		answer, err := visit(ctx, dataset)
		if err != nil {
			answer = doneBefore(err)
		}
		if answer != nil && !t.out.json {
			_, _ = fmt.Fprintln(t.out.stdout, answer.text())
		}
		return answer, err
	})
	tables := make([]tableReport, len(outcomes))
	for i, outcome := range outcomes {
		if tables[i] = (tableReport{TableID: outcome.ID, Report: outcome.Value}); outcome.Err != nil {
			tables[i].Error = new(failureOf(ctx, outcome.Err))
		}
	}
	if err != nil {
		return nil, databaseError{err, tables}
	}
	return databaseReport{tables}, nil
}
