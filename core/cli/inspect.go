package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
)

const inspectHelp = `Show a table's health, and what compact and maintain would do.

It reads no rows and writes nothing. The options are those of compact that
shape its plan. Of many tables, each gets a line.

` + tableHelp + "\n\n" + exitHelp + `
  4         with --check: a table needs upkeep`

var planOptions = []string{
	"target_rows_per_fragment", "target_bytes_per_fragment", "max_bytes_per_file", "materialize_deletions",
	"materialize_deletions_threshold", "dropped_columns_threshold", "max_files_per_fragment", "max_source_fragments",
	"max_source_rows", "max_source_bytes", "excluded_fragment_ids", "included_fragment_ids", "compaction_mode",
	"data_storage_version", "defer_index_remap", "allow_index_coverage_loss", "merge_index_segments",
	"min_bytes_per_file", "max_data_files_per_fragment", "scope", "source_budget_mode", "tiered",
	"sort_by", "cluster_by", "recluster", "sort_group_bytes",
}

func newInspect(out *console) *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect TABLE",
		Short: "Show a table's health, and what compact and maintain would do",
		Long:  inspectHelp,
		Example: `  lancecompact inspect events.lance
  lancecompact inspect events.lance --dropped-columns-threshold 0.2 --json
  lancecompact inspect s3://bucket/lake --check --tolerate-fragments 100`,
	}
	command.Flags().SortFlags = false
	target, check := addTargetFlags(command, out), addCheckFlags(command)
	flags := addOptionFlags(command, func(name string) bool { return slices.Contains(planOptions, name) })
	command.SetFlagErrorFunc(suggestOption)
	command.RunE = action(out, func(ctx context.Context, args []string) (report, error) {
		var options core.CompactionOptions
		if err := flags.apply(options.Set); err != nil {
			return nil, err
		}
		inspect := func(ctx context.Context, dataset *core.Dataset) (report, error) {
			inspection, err := dataset.Inspect(ctx, options)
			return inspectReport{dataset.URI(), inspection}, err
		}
		answer, err := target.runEither(ctx, args[0], target.filter, inspect, func(ctx context.Context, root *core.Root) (databaseReport, error) {
			done, err := target.walk(ctx, root, inspect, false)
			done.overview = check.overview(done.Tables)
			return done, err
		})
		if err != nil {
			return nil, err
		}
		return answer, check.judge(answer)
	})
	return command
}

type inspectReport struct {
	Table string `json:"table"`
	core.Inspection
}

func (r inspectReport) text() string {
	traits := ""
	if r.DataStorageVersion != "" {
		traits = ", file format " + printable(r.DataStorageVersion)
	}
	if r.StableRowIDs {
		traits += ", stable row ids"
	}
	heading := fmt.Sprintf("%s, version %d%s\n%s in %s and %s, %s\n", r.Table, r.Version, traits,
		counted(r.Rows, "row"), counted(r.Fragments, "fragment"), counted(r.DataFiles, "data file"), size(r.Bytes))
	if r.SidecarBytes > 0 {
		heading = fmt.Sprintf("%s, and %s of blob files\n", strings.TrimSuffix(heading, "\n"), size(r.SidecarBytes))
	}
	sections := []string{heading, r.histogramText(), r.spaceText(), r.indexesText(), r.clusteringText(), r.compactionText(), r.upkeepText()}
	return strings.Join(slices.DeleteFunc(sections, func(section string) bool { return section == "" }), "\n")
}

// whyNot says why a part is unavailable, or is empty.
func (r inspectReport) whyNot(part string) string {
	for _, each := range r.Unavailable {
		if each.Part == part {
			return oneLine(each.Reason)
		}
	}
	return ""
}

func (r inspectReport) histogramText() string {
	const barWidth = 20
	if len(r.Histogram) == 0 {
		return ""
	}
	var most int64
	for _, bucket := range r.Histogram {
		most = max(most, bucket.Fragments)
	}
	rows := [][]string{{"rows each", "fragments", "", "rows", "deleted", "size"}}
	for _, b := range r.Histogram {
		bar := strings.Repeat("#", int((barWidth*b.Fragments+most-1)/most))
		rows = append(rows, []string{"< " + number(b.MaxRows+1), number(b.Fragments), bar, number(b.Rows), number(b.DeletedRows), size(b.Bytes)})
	}
	return "Fragments\n" + columns("rrlrrr", rows)
}

func (r inspectReport) clusteringText() string {
	c := r.Clustering
	if c == nil {
		return ""
	}
	verb := "Clustering"
	if c.Method == "sort" {
		verb = "Order"
	}
	return fmt.Sprintf("%s by %s\n", verb, printable(strings.Join(c.Keys, ", "))) + columns("lrl", [][]string{
		{"in order", percent(c.SortedRows, r.Rows), fmt.Sprintf("of the rows, in %s; the largest has %s", counted(c.Runs, "run"), percent(c.LargestRunRows, r.Rows))},
		{"not in order", percent(c.UnsortedRows, r.Rows), "in " + counted(c.UnsortedFragments, "fragment")},
	})
}

func percent[N int64 | uint64](part, whole N) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	switch {
	case part > 0 && share < 0.1:
		return "<0.1%"
	case part < whole && share > 99.9:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", share)
}

func (r inspectReport) spaceText() string {
	deleted := []string{"deleted rows", size(r.DeletedBytes), ""}
	if r.DeletedRows > 0 {
		deleted[2] = fmt.Sprintf("%s, %s of all", counted(r.DeletedRows, "row"), percent(r.DeletedRows, r.Rows+r.DeletedRows))
	}
	dropped := []string{"dropped columns", "unknown", r.whyNot("dropped_columns")}
	if d := r.DroppedColumns; d != nil {
		if dropped[1] = size(d.Bytes); d.Bytes > 0 {
			dropped[2] = fmt.Sprintf("in %s, %s of the table's bytes", counted(d.Fragments, "fragment"), percent(d.Bytes, r.Bytes+r.SidecarBytes))
		}
	}
	old := []string{"old versions", "unknown", r.whyNot("old_versions")}
	if o := r.OldVersions; o != nil {
		if old[1] = size(o.Bytes); o.Versions > 0 {
			old[2] = counted(o.Versions, "version") + " that a cleanup could remove"
		}
	}
	return "Space to reclaim\n" + columns("lrl", [][]string{deleted, dropped, old})
}

func (r inspectReport) indexesText() string {
	if reason := r.whyNot("indexes"); reason != "" {
		return "Indexes\n  Unknown: " + reason + "\n"
	} else if len(r.Indexes) == 0 {
		return "Indexes\n  None.\n"
	}
	rows := [][]string{{"name", "type", "column", "segments", "covers", "unindexed rows", ""}}
	for _, index := range r.Indexes {
		covers, note := "-", ""
		if r.Rows > 0 {
			covers = percent(index.IndexedRows, r.Rows)
		}
		if index.DeferredRemaps > 0 {
			note = counted(index.DeferredRemaps, "deferred remap")
		}
		if index.Outgrown {
			note = strings.TrimPrefix(note+", outgrown: too few partitions", ", ")
		}
		rows = append(rows, []string{
			printable(index.Name), printable(index.IndexType), oneLine(strings.Join(index.Columns, ", ")),
			number(index.Segments), covers, number(index.UnindexedRows), note,
		})
	}
	return "Indexes\n" + columns("lllrrrl", rows)
}

func (r inspectReport) compactionText() string {
	gain := r.Compaction
	if gain == nil {
		return "Compaction\n  Not possible: " + r.whyNot("compaction") + "\n"
	}
	lines := []string{"Nothing to do."}
	if gain.Tasks > 0 {
		lines = nil
	}
	if rewrites := gain.Tasks - gain.FragmentsRepacked; rewrites > 0 {
		lines = append(lines, fmt.Sprintf("Would rewrite %s (%s) as %s, in %s, leaving %s.", counted(gain.FragmentsRemoved, "fragment"),
			size(gain.BytesRewritten), number(gain.FragmentsAdded), counted(rewrites, "task"), number(r.Fragments-gain.FragmentsRemoved+gain.FragmentsAdded)))
	}
	if gain.FragmentsRepacked > 0 {
		lines = append(lines, fmt.Sprintf("Would repack the columns of %s.", counted(gain.FragmentsRepacked, "fragment")))
	}
	if gain.DeletedRowsRemoved > 0 {
		lines = append(lines, fmt.Sprintf("Would shed %s, and about %s.", counted(gain.DeletedRowsRemoved, "deleted row"), size(gain.BytesShed)))
	} else if gain.BytesShed > 0 {
		lines = append(lines, fmt.Sprintf("Would shed about %s.", size(gain.BytesShed)))
	}
	if len(gain.Reasons) > 0 {
		lines = append(lines, "Fragments by reason: "+reasonsText(gain.Reasons)+". See compact --dry-run.")
	}
	if d := r.DroppedColumns; d != nil && d.Bytes > gain.BytesShed {
		lines = append(lines, "--dropped-columns-threshold rewrites fragments for their dropped columns.")
	}
	if r.MostFilesInFragment > manyFiles && gain.Reasons["many_files"] == 0 && gain.FragmentsRepacked == 0 {
		lines = append(lines, fmt.Sprintf("A fragment has %s; --max-files-per-fragment joins them.", counted(r.MostFilesInFragment, "data file")))
	}
	return "Compaction\n  " + strings.Join(lines, "\n  ") + "\n"
}

func (r inspectReport) upkeepText() string {
	if r.Compaction == nil {
		return ""
	} else if r.Upkeep == nil {
		return "The next maintain\n  Unknown: " + r.whyNot("upkeep") + "\n"
	}
	return "The next maintain\n  " + strings.Join(upkeepLines(*r.Upkeep), "\n  ") + "\n"
}

// manyFiles is the data files of a fragment above which they are worth a hint.
const manyFiles = 4
