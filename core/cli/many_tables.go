package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
)

type tableReport struct {
	TableID []string `json:"table_id"`
	Report  report   `json:"report,omitempty"`
	Error   *failure `json:"error,omitempty"`
}

func (r tableReport) name() string { return printable(strings.Join(r.TableID, "/")) }

type databaseReport struct {
	Tables []tableReport `json:"tables"`
	// overview is the text about the tables, unless that was printed as each ended.
	overview    string
	leftSomeOut bool
}

func (r databaseReport) text() string {
	return r.overview + fmt.Sprintf("Done with %s.\n", counted(int64(len(r.Tables)), "table"))
}

// databaseError takes the outcomes of a walk that failed to where errors are printed.
type databaseError struct {
	error
	done databaseReport
}

func (e databaseError) Unwrap() error { return e.error }

func reportOf[T any](ctx context.Context, outcomes []core.TableOutcome[T], describe func(core.TableOutcome[T]) report) databaseReport {
	tables := make([]tableReport, len(outcomes))
	for i, outcome := range outcomes {
		if tables[i] = (tableReport{TableID: outcome.ID, Report: describe(outcome)}); outcome.Err != nil {
			tables[i].Error = new(failureOf(ctx, outcome.Err))
		}
	}
	return databaseReport{Tables: tables}
}

const upkeepAnnotation = "upkeep"

// asUpkeep marks a command that leaves out the tables of a root whose config switches upkeep off.
func asUpkeep(command *cobra.Command) *cobra.Command {
	command.Annotations = map[string]string{upkeepAnnotation: "true"}
	return command
}

// walk may print each table's text as soon as it has it. JSON is one object, at the end.
func (t *target) walk(ctx context.Context, root *core.Root, visit visitor, printsEach bool) (databaseReport, error) {
	options := core.VisitOptions{IsUpkeep: t.command.Annotations[upkeepAnnotation] != ""}
	for _, name := range []string{"num_threads", "memory_limit"} {
		if flag := t.command.Flags().Lookup(flagName(name)); flag != nil && flag.Changed {
			if err := options.Resources.Set(name, flag.Value.String()); err != nil {
				return databaseReport{}, err
			}
		}
	}
	var printing sync.Mutex
	hasWarned := false
	ctx = core.WithWarnings(ctx, func(message string) { hasWarned = true; t.warn(message) })
	outcomes, err := core.ForEachUnder(ctx, root, options, func(ctx context.Context, dataset *core.Dataset) (report, error) {
		answer, err := visit(ctx, dataset)
		if err != nil {
			answer = doneBefore(err)
		}
		if answer != nil && printsEach && !t.out.json {
			printing.Lock()
			defer printing.Unlock()
			_, _ = fmt.Fprintln(t.out.stdout, answer.text())
		}
		return answer, err
	})
	done := reportOf(ctx, outcomes, func(outcome core.TableOutcome[report]) report { return outcome.Value })
	done.leftSomeOut = hasWarned && options.IsUpkeep
	return done, err
}
