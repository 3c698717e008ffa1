package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/lancecompact/lancecompact/core"
)

const (
	exitOK          = 0
	exitFailure     = 1
	exitUsage       = 2
	exitConflict    = 3
	exitNeedsUpkeep = 4
	// As in a shell, the signal's number is added.
	exitSignal = 128
)

const exitHelp = `Exit codes:
  0         done, or nothing to do
  1         failure
  2         usage error: a bad argument, option or config value
  3         conflict with another writer; running again may succeed
  130, 143  interrupted by SIGINT or SIGTERM`

var kindNames = map[core.Kind]string{
	core.KindIO:          "io",
	core.KindInvalid:     "invalid",
	core.KindNotFound:    "not_found",
	core.KindRefused:     "refused",
	core.KindUnsupported: "unsupported",
	core.KindCorrupt:     "corrupt",
	core.KindConflict:    "conflict",
	core.KindCancelled:   "cancelled",
	core.KindInternal:    "internal",
	core.KindNoColumn:    "no_column",
	core.KindColumnType:  "column_type",
	core.KindIndexType:   "index_type",
	core.KindNoIndex:     "no_index",
	core.KindExists:      "exists",
	core.KindDeclared:    "declared",
}

type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return fmt.Sprintf("stopped by a signal (%v)", i.signal) }

// cancelOnSignal returns a context that the first signal ends. A second one kills the process.
func cancelOnSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup must keep working
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		cancel(interruption{(<-signals).(syscall.Signal)})
		signal.Stop(signals)
	}()
	return ctx
}

type failure struct {
	Kind           string `json:"kind"`
	Message        string `json:"message"`
	ExitCode       int    `json:"exit_code"`
	Retryable      bool   `json:"retryable,omitempty"`
	OutcomeUnknown bool   `json:"outcome_unknown,omitempty"`
}

// partialError is a failure that came after part of the work, which its report describes.
type partialError struct {
	error
	report report
}

func (e partialError) Unwrap() error { return e.error }

// doneBefore returns the report of what a failed command did, or nil.
func doneBefore(err error) report {
	partial, _ := errors.AsType[partialError](err)
	return partial.report
}

// errorReport leaves its message out of its text, since messages go to standard error.
type errorReport struct {
	Error  failure `json:"error"`
	Report report  `json:"report,omitempty"`
	// Tables are those of a database.
	Tables   []tableReport `json:"tables,omitempty"`
	overview string
}

func (r errorReport) text() string {
	if r.Report == nil {
		return r.overview
	}
	return r.Report.text()
}

func failureOf(ctx context.Context, err error) failure {
	kind, code := core.KindOf(err), exitFailure
	retryable, unknown := core.IsRetryable(err), core.IsOutcomeUnknown(err)
	stop, signalled := errors.AsType[interruption](context.Cause(ctx))
	switch {
	case errors.Is(err, errNeedsUpkeep):
		return failure{Kind: "needs_upkeep", Message: err.Error(), ExitCode: exitNeedsUpkeep}
	case kind == core.KindInvalid:
		code = exitUsage
	case kind == core.KindConflict:
		code = exitConflict
	case kind == core.KindCancelled && signalled:
		code, err = exitSignal+int(stop.signal), stop
	}
	return failure{kindNames[kind], strings.TrimSpace(err.Error()), code, retryable, unknown}
}

// fail reports err and returns the exit code for it.
func (c *console) fail(ctx context.Context, command string, err error) int {
	failed, hint := failureOf(ctx, err), ""
	if failed.ExitCode == exitUsage {
		hint = fmt.Sprintf("Run '%s --help' for usage.\n", command)
	}
	walked, _ := errors.AsType[databaseError](err)
	answer := errorReport{Error: failed, Tables: walked.done.Tables, overview: walked.done.overview}
	if walked.error == nil {
		answer.Report = doneBefore(err)
	}
	// There is nowhere left to report a failure to print.
	_ = c.print(answer)
	_, _ = fmt.Fprintf(c.stderr, "lancecompact: %s\n%s", failed.Message, hint)
	return failed.ExitCode
}
