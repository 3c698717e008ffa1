// Package cli is the command lancecompact, which the library can run too.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Main runs the command with some arguments, and returns its exit code. It takes over the signals that stop a process.
func Main(args []string) int {
	// Cobra takes nil for the process's own arguments.
	return run(cancelOnSignal(), append([]string{}, args...), os.Stdout, os.Stderr)
}

// console is where a command's answer goes, and in which form.
type console struct {
	stdout, stderr io.Writer
	json           bool
	// hasManyTables is set once a command has found that it works on a root.
	hasManyTables bool
}

// report is a command's answer. With --json it is marshalled instead.
type report interface{ text() string }

func (c *console) print(answer report) error {
	if c.json {
		return json.NewEncoder(c.stdout).Encode(answer)
	}
	_, err := io.WriteString(c.stdout, answer.text())
	return err
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	out := &console{stdout: stdout, stderr: stderr}
	root := newRoot(out)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	// Commands silence usage once they start, so any other error is about the command line.
	if !command.SilenceUsage || command == root {
		out.json = asksForJSON(args)
		err = errs.New(errs.Invalid, "%w", err)
	}
	return out.fail(ctx, command.CommandPath(), err)
}

func newRoot(out *console) *cobra.Command {
	root := &cobra.Command{
		Use:           "lancecompact",
		Short:         "Fast maintenance for Lance tables",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(out.stdout)
	root.SetErr(out.stderr)
	// Any template would keep the linker from dropping unused methods: a quarter of the program.
	showsVersion := root.Flags().BoolP("version", "v", false, "Print the version.")
	root.RunE = func(*cobra.Command, []string) error {
		if !*showsVersion {
			return root.Help()
		}
		_, err := fmt.Fprintln(out.stdout, root.Use, core.Version)
		return err
	}
	root.PersistentFlags().BoolVar(&out.json, "json", false, "Print one JSON object, for an error too.")
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(flagName(name))
	})
	root.AddCommand(asUpkeep(newCompact(out)), newInspect(out), newVerify(out), newIndex(out), asUpkeep(newCleanup(out)), newMaintain(out), newWatch(out))
	return root
}

// asInUsage checks that there is one argument for each word that follows the command's name in its usage.
func asInUsage(command *cobra.Command, args []string) error {
	names := strings.Fields(command.Use)[1:]
	switch {
	case len(args) < len(names):
		return fmt.Errorf("%s is missing", names[len(args)])
	case len(args) == len(names):
		return nil
	}
	for _, arg := range args {
		if strings.EqualFold(arg, "true") || strings.EqualFold(arg, "false") {
			return fmt.Errorf("unexpected argument %q; a switch takes its value as --flag=%s", arg, arg)
		}
	}
	return fmt.Errorf("expected one %s, but got %d arguments: %q", strings.Join(names, " and one "), len(args), args)
}

func flagName(option string) string { return strings.ReplaceAll(option, "_", "-") }

// action makes the body of a command. Its errors keep their kind, and a panic becomes one.
func action(out *console, body func(ctx context.Context, args []string) (report, error)) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		defer errs.Recover(&err)
		command.SilenceUsage = true
		answer, err := body(command.Context(), args)
		if err != nil {
			return err
		}
		return out.print(answer)
	}
}

// asksForJSON finds --json in a command line whose parsing may have stopped short of it.
func asksForJSON(args []string) bool {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	asked := flags.Bool("json", false, "")
	return flags.Parse(args) == nil && *asked
}
