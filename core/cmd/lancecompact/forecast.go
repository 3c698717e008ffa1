package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core"
)

// gainLines says what a compaction would do. hint says where to find more.
func gainLines(gain *core.CompactionGain, hint string) []string {
	var fragments int64
	for _, count := range gain.Reasons {
		fragments += count
	}
	lines := []string{"Nothing to do."}
	if gain.Tasks > 0 {
		lines = nil
	}
	if rewrites := gain.Tasks - gain.FragmentsRepacked; rewrites > 0 {
		lines = append(lines, fmt.Sprintf("Would rewrite %s (%s) as %s, in %s, leaving %s.", counted(gain.FragmentsRemoved, "fragment"),
			size(gain.BytesRewritten), number(gain.FragmentsAdded), counted(rewrites, "task"), number(fragments-gain.FragmentsRemoved+gain.FragmentsAdded)))
	}
	if gain.FragmentsRepacked > 0 {
		lines = append(lines, fmt.Sprintf("Would repack the columns of %s.", counted(gain.FragmentsRepacked, "fragment")))
	}
	if gain.DeletedRowsRemoved > 0 {
		lines = append(lines, fmt.Sprintf("Would shed %s, and about %s.", counted(gain.DeletedRowsRemoved, "deleted row"), size(gain.BytesShed)))
	} else if gain.BytesShed > 0 {
		lines = append(lines, fmt.Sprintf("Would shed about %s.", size(gain.BytesShed)))
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(gain.Reasons)) {
		reasons = append(reasons, number(gain.Reasons[reason])+" "+reason)
	}
	if reasons != nil {
		lines = append(lines, strings.TrimSpace("Fragments by reason: "+strings.Join(reasons, ", ")+". "+hint))
	}
	return lines
}

func upkeepLines(upkeep core.Upkeep, hint string) []string {
	lines := gainLines(upkeep.Compaction, hint)
	if upkeep.Compaction.Tasks == 0 {
		lines[0] = "Would rewrite no fragment."
	}
	for _, index := range upkeep.Indexes {
		line := "would write nothing"
		if index.SegmentsWritten > 0 {
			line = fmt.Sprintf("would write %s of %s, %s of them new", counted(index.SegmentsWritten, "segment"), counted(index.RowsWritten, "row"), number(index.NewRows))
		}
		if index.Retrained {
			line += ", in new partitions"
		}
		if index.Explanation != "" {
			line += fmt.Sprintf(", and keep %s: %s", counted(index.SegmentsKept, "segment"), oneLine(index.Explanation))
		}
		lines = append(lines, fmt.Sprintf("Index %s: %s.", printable(index.Name), line))
	}
	return lines
}

// planText is the dry run of maintain.
func (r maintainReport) planText() string {
	lines := upkeepLines(r.Plan.Upkeep, "")
	if stats := r.Plan.Cleanup; stats != nil {
		lines = append(lines, fmt.Sprintf("Would remove %s, and free %s.", counted(stats.OldVersions, "old version"), size(stats.BytesRemoved)))
	}
	for _, step := range r.Steps {
		if step.Error != "" {
			lines = append(lines, fmt.Sprintf("Would skip %s: %s.", spaced(step.Name), oneLine(step.Error)))
		}
	}
	return fmt.Sprintf("Plan for version %d of %s\n\n%s\n%s\nNothing was written.\n", r.Version, r.Table, decisionsText(r.Plan.Fragments), strings.Join(lines, "\n"))
}
