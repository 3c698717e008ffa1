package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const verifyHelp = `Check that a table's manifest, files, row ids and indexes agree.

It writes nothing. It names each fault, and exits with 1 if there is any. What
it cannot judge is listed as unchecked, and does not change the exit code.

` + tableHelp + "\n\n" + exitHelp

func newVerify(out *console) *cobra.Command {
	var options core.VerifyOptions
	command := jobCommand(out, "verify TABLE", verifyHelp, func(ctx context.Context, job indexJob) (report, error) {
		start := time.Now()
		found, err := job.dataset.Verify(ctx, options, job.resources, job.progress)
		answer := verifyReport{job.dataset.URI(), found, time.Since(start).Seconds(), options.Deep}
		if err == nil && !found.OK {
			return nil, partialError{errs.New(errs.Corrupt, "%s has %s", answer.Table, counted(found.FaultCount, "fault")), answer}
		}
		return answer, err
	})
	command.Flags().BoolVar(&options.Deep, "deep", false, "Also decode every live value of every column.")
	command.Flags().IntVar(&options.MaxFindings, "max-findings", 0, "List at most `N` faults, and as many unchecked things. Default: 100.")
	return command
}

type verifyReport struct {
	Table string `json:"table"`
	core.Verification
	Seconds float64 `json:"seconds"`

	deep bool
}

func (r verifyReport) text() string {
	verdict := "No faults in"
	if !r.OK {
		verdict = counted(r.FaultCount, "fault") + " in"
	}
	text := findingsText("Faults", r.Faults, r.FaultCount) + findingsText("Unchecked", r.Unchecked, r.UncheckedCount) +
		fmt.Sprintf("%s %s, version %d.\nChecked %s in %s, %s, %s and %s in %.2f s.\n", verdict, r.Table, r.Version,
			counted(r.Rows, "row"), counted(r.Fragments, "fragment"), counted(r.DataFiles, "data file"),
			counted(r.DeletionFiles, "deletion file"), counted(r.IndexSegments, "index segment"), r.Seconds)
	if !r.deep {
		text += "Values were not decoded; --deep does that.\n"
	}
	return text
}

func findingsText(heading string, findings []core.Finding, count int64) string {
	if count == 0 {
		return ""
	}
	var text strings.Builder
	for _, finding := range findings {
		place := spaced(finding.Check)
		if finding.FragmentID != nil {
			place = fmt.Sprintf("fragment %d, %s", *finding.FragmentID, place)
		} else if finding.Index != nil {
			place += " " + printable(*finding.Index)
		}
		fmt.Fprintf(&text, "  %s: %s\n", place, oneLine(finding.Message))
	}
	if more := count - int64(len(findings)); more > 0 {
		fmt.Fprintf(&text, "  ... and %s more: raise --max-findings\n", number(more))
	}
	return heading + ":\n" + text.String() + "\n"
}

// oneLine escapes what a damaged name in a message could do to a terminal.
func oneLine(message string) string {
	var text strings.Builder
	for _, r := range message {
		if unicode.IsPrint(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return text.String()
}
