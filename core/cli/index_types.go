package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
)

func typeNames(kind core.IndexType) string {
	if len(kind.Aliases) == 0 {
		return kind.Name
	}
	return fmt.Sprintf("%s (or %s)", kind.Name, strings.Join(kind.Aliases, ", "))
}

// typesByCategory has a line for each category.
func typesByCategory() string {
	var rows [][]string
	rowOf := map[string]int{}
	for _, kind := range core.IndexTypes() {
		if row, seen := rowOf[kind.Category]; seen {
			rows[row][1] += ", " + typeNames(kind)
		} else {
			rowOf[kind.Category], rows = len(rows), append(rows, []string{kind.Category, typeNames(kind)})
		}
	}
	return columns("ll", rows)
}

type typesReport struct {
	Types []core.IndexType `json:"types"`
}

func (r typesReport) text() string {
	var parts []string
	for _, kind := range r.Types {
		var rows [][]string
		for _, each := range kind.Parameters {
			rows = append(rows, []string{each.Name, each.Kind, each.Default, each.Help})
		}
		if len(rows) == 0 {
			rows = [][]string{{"no parameters", "", "", ""}}
		}
		parts = append(parts, typeNames(kind)+"\n"+columns("llll", rows))
	}
	return strings.Join(parts, "\n")
}

func newTypes(out *console) *cobra.Command {
	command := &cobra.Command{Use: "types", Args: cobra.NoArgs, Short: "List the types of index, with their parameters and defaults"}
	command.RunE = action(out, func(context.Context, []string) (report, error) { return typesReport{core.IndexTypes()}, nil })
	return command
}
