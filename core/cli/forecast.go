package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core"
)

func reasonsText(counts map[string]int64) string {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, number(counts[reason])+" "+reason)
	}
	return strings.Join(reasons, ", ")
}

func fragmentsLine(gain *core.CompactionGain) string {
	line := "Would rewrite no fragment"
	if gain.FragmentsRemoved > 0 {
		line = fmt.Sprintf("Would rewrite %s (%s) as %s", counted(gain.FragmentsRemoved, "fragment"), size(gain.BytesRewritten), number(gain.FragmentsAdded))
	}
	if gain.FragmentsRepacked > 0 {
		line += ", and repack " + number(gain.FragmentsRepacked)
	}
	left := -gain.FragmentsRemoved - gain.FragmentsRepacked
	for _, count := range gain.Reasons {
		left += count
	}
	if left > 0 {
		line += ". By reason: " + reasonsText(gain.Reasons)
	}
	return line + "."
}

func upkeepLines(upkeep core.Upkeep) []string {
	lines := []string{fragmentsLine(upkeep.Compaction)}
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
	lines := upkeepLines(r.Plan.Upkeep)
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
