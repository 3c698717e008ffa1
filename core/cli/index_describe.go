package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
)

const (
	unknown = "-"
	// maxRuns keeps the fragments of a segment to one line.
	maxRuns = 6
)

type listReport struct {
	outcome
	Indexes []core.IndexDescription `json:"indexes"`
}

func newList(out *console) *cobra.Command {
	return tableCommand(out, "list TABLE", "List a table's indexes.",
		func(ctx context.Context, dataset *core.Dataset, _ []string) (report, error) {
			indexes, err := dataset.DescribeIndices(ctx)
			return listReport{outcomeOf(dataset), orEmpty(indexes)}, err
		})
}

func (r listReport) text() string {
	if len(r.Indexes) == 0 {
		return fmt.Sprintf("No indexes in %v.\n", r.outcome)
	}
	rows := [][]string{{"name", "type", "columns", "segments", "rows", "size", "max seq"}}
	for _, index := range r.Indexes {
		rows = append(rows, []string{
			printable(index.Name), printable(index.IndexType), columnNames(index), number(int64(len(index.Segments))),
			number(index.NumRowsIndexed), optionalSize(index.TotalSizeBytes), optionalNumber(index.MaxSegmentSeq),
		})
	}
	return fmt.Sprintf("Indexes of %v\n\n%s", r.outcome, columns("lllrrrr", rows))
}

type describeReport struct {
	outcome
	Index      core.IndexDescription `json:"index"`
	Statistics map[string]any        `json:"statistics"`
}

func newDescribe(out *console) *cobra.Command {
	return tableCommand(out, "describe TABLE NAME", "Show an index's segments, and the rows that it covers and lacks.",
		func(ctx context.Context, dataset *core.Dataset, args []string) (report, error) {
			statistics, err := dataset.IndexStatistics(ctx, args[0])
			if err != nil {
				return nil, err
			}
			indexes, err := dataset.DescribeIndices(ctx)
			if err != nil {
				return nil, err
			}
			at := slices.IndexFunc(indexes, func(index core.IndexDescription) bool { return index.Name == args[0] })
			return describeReport{outcomeOf(dataset), indexes[at], statistics}, nil
		})
}

func (r describeReport) text() string {
	index := r.Index
	facts := [][]string{
		{"type", printable(index.IndexType)},
		{"columns", columnNames(index)},
		{"indexed rows", number(index.NumRowsIndexed)},
	}
	if rows, known := r.Statistics["num_unindexed_rows"]; known {
		facts = append(facts, []string{"unindexed rows", grouped(fmt.Sprint(rows))})
	}
	facts = append(facts, []string{"size", optionalSize(index.TotalSizeBytes)},
		[]string{"max segment_seq", optionalNumber(index.MaxSegmentSeq)})
	if details, err := json.Marshal(index.Details); err == nil && len(index.Details) > 0 {
		facts = append(facts, []string{"details", string(details)})
	}
	segments := [][]string{{"seq", "uuid", "version", "size", "created (UTC)", "fragments"}}
	for _, segment := range index.Segments {
		created := unknown
		if segment.CreatedAtMillis != nil {
			created = time.UnixMilli(int64(*segment.CreatedAtMillis)).UTC().Format(time.DateTime)
		}
		segments = append(segments, []string{
			optionalNumber(segment.SegmentSeq), segment.UUID, fmt.Sprint(segment.DatasetVersionAtLastUpdate),
			optionalSize(segment.SizeBytes), created, runs(segment.FragmentIDs),
		})
	}
	return fmt.Sprintf("Index %s of %v\n\n%s\n%s", printable(index.Name), r.outcome, columns("ll", facts), columns("rlrrll", segments))
}

func columnNames(index core.IndexDescription) string {
	if len(index.FieldNames) == 0 {
		return unknown
	}
	return printable(strings.Join(index.FieldNames, ", "))
}

func optionalNumber(n *uint64) string {
	if n == nil {
		return unknown
	}
	return fmt.Sprint(*n)
}

func optionalSize(bytes *uint64) string {
	if bytes == nil {
		return unknown
	}
	return size(int64(*bytes))
}

// runs writes ascending ids as "0-3,7", and cuts a long list short.
func runs(ids []uint32) string {
	var parts []string
	for len(ids) > 0 {
		if len(parts) == maxRuns {
			return fmt.Sprintf("%s and %s more", strings.Join(parts, ","), number(int64(len(ids))))
		}
		length := 1
		for length < len(ids) && ids[length] == ids[length-1]+1 {
			length++
		}
		part := fmt.Sprint(ids[0])
		if length > 1 {
			part += fmt.Sprint("-", ids[length-1])
		}
		parts, ids = append(parts, part), ids[length:]
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ",")
}
