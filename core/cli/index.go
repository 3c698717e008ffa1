package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
)

func newIndex(out *console) *cobra.Command {
	command := &cobra.Command{
		Use:   "index",
		Short: "Describe, build and maintain indexes",
		Long:  "Describe, build and maintain a table's indexes.\n\n" + tableHelp + "\n\n" + exitHelp,
		// Without these two, a misspelt command would print the help and exit with 0.
		Args: noSuchCommand,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },

		SuggestionsMinimumDistance: 2,
	}
	command.AddCommand(newList(out), newDescribe(out), newTypes(out), newCreate(out), asUpkeep(newOptimize(out)), asUpkeep(newRemap(out)),
		newDrop(out), newBackfill(out), newRepair(out), newEnforce(out))
	return command
}

func noSuchCommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	err := fmt.Errorf("unknown command %q for %q", args[0], command.CommandPath())
	if guesses := command.SuggestionsFor(args[0]); len(guesses) > 0 {
		return fmt.Errorf("%w; did you mean %s?", err, strings.Join(guesses, " or "))
	}
	return err
}

// tableBody is a command's work on an open table. args are those after TABLE.
type tableBody func(ctx context.Context, dataset *core.Dataset, args []string) (report, error)

// tableCommand makes a command whose first argument is a table. The first line of help is its summary.
func tableCommand(out *console, use, help string, body tableBody) *cobra.Command {
	summary, _, _ := strings.Cut(help, "\n")
	command := &cobra.Command{Use: use, Short: strings.TrimSuffix(summary, "."), Long: help}
	command.Flags().SortFlags = false
	target := addTargetFlags(command, out)
	command.RunE = action(out, func(ctx context.Context, args []string) (report, error) {
		return target.run(ctx, args[0], func(ctx context.Context, dataset *core.Dataset) (report, error) {
			return body(ctx, dataset, args[1:])
		})
	})
	return command
}

// outcome is what the reports of index commands share. Version is the one that the command ended at.
type outcome struct {
	Table   string `json:"table"`
	Version uint64 `json:"version"`
}

func outcomeOf(dataset *core.Dataset) outcome { return outcome{dataset.URI(), dataset.Version()} }

func (o outcome) String() string { return fmt.Sprintf("%s, version %d", o.Table, o.Version) }

type dropReport struct {
	outcome
	Dropped string `json:"dropped"`
}

func (r dropReport) text() string {
	return fmt.Sprintf("Dropped %s from %v.\nIts files stay on disk until the old versions are cleaned up.\n",
		printable(r.Dropped), r.outcome)
}

func newDrop(out *console) *cobra.Command {
	return tableCommand(out, "drop TABLE NAME", "Remove an index.",
		func(ctx context.Context, dataset *core.Dataset, args []string) (report, error) {
			err := dataset.DropIndex(ctx, args[0])
			return dropReport{outcomeOf(dataset), args[0]}, err
		})
}
