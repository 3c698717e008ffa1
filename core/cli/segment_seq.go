package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

type backfillReport struct {
	outcome
	Numbered int64 `json:"numbered"`
}

func (r backfillReport) text() string {
	if r.Numbered == 0 {
		return fmt.Sprintf("No segment lacks a number in %v.\n", r.outcome)
	}
	return fmt.Sprintf("Numbered %s in %v.\n", counted(r.Numbered, "segment"), r.outcome)
}

func newBackfill(out *console) *cobra.Command {
	return tableCommand(out, "backfill TABLE", "Give a segment_seq to each segment that has none.",
		func(ctx context.Context, dataset *core.Dataset, _ []string) (report, error) {
			numbered, err := dataset.BackfillSegmentSeq(ctx)
			return backfillReport{outcomeOf(dataset), int64(numbered)}, err
		})
}

type repairReport struct {
	outcome
	Repaired bool `json:"repaired"`
}

func (r repairReport) text() string {
	if r.Repaired {
		return fmt.Sprintf("Rebuilt the ledger of segment numbers in %v.\n", r.outcome)
	}
	return fmt.Sprintf("Nothing to repair in %v.\n", r.outcome)
}

func newRepair(out *console) *cobra.Command {
	return tableCommand(out, "repair TABLE", "Rebuild a damaged ledger of segment numbers.",
		func(ctx context.Context, dataset *core.Dataset, _ []string) (report, error) {
			repaired, err := dataset.RepairSegmentSeq(ctx)
			return repairReport{outcomeOf(dataset), repaired}, err
		})
}

const enforceHelp = `Lock out writers that would drop segment numbers, or let them in again.

While this is on, a table that has segment numbers carries a writer flag, and
stock Lance refuses to write to it. Readers are not affected.`

type enforceReport struct {
	outcome
	Enforced bool `json:"enforce_segment_seq"`
}

func (r enforceReport) text() string {
	if r.Enforced {
		return fmt.Sprintf("segment_seq is enforced in %v.\nWhile the table has segment numbers, stock Lance cannot write to it.\n", r.outcome)
	}
	return fmt.Sprintf("segment_seq is not enforced in %v.\n", r.outcome)
}

func newEnforce(out *console) *cobra.Command {
	return tableCommand(out, "enforce-segment-seq TABLE on|off", enforceHelp,
		func(ctx context.Context, dataset *core.Dataset, args []string) (report, error) {
			enforce, known := map[string]bool{"on": true, "true": true, "off": false, "false": false}[args[0]]
			if !known {
				return nil, errs.New(errs.Invalid, "expected on or off, not %q", args[0])
			}
			err := dataset.EnforceSegmentSeq(ctx, enforce)
			return enforceReport{outcomeOf(dataset), enforce}, err
		})
}
