package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

var errNeedsUpkeep = errors.New("upkeep is needed")

// healthCheck says which tables need upkeep.
type healthCheck struct {
	isOn            bool
	fragments, rows uint64
}

func addCheckFlags(command *cobra.Command) *healthCheck {
	c, flags := new(healthCheck), command.Flags()
	flags.BoolVar(&c.isOn, "check", false, "Exit with 4 if maintain has work in a table, beyond what is tolerated, or cannot do it.")
	flags.Uint64Var(&c.fragments, "tolerate-fragments", 0, "A table may have `N` more fragments than maintain would leave.")
	flags.Uint64Var(&c.rows, "tolerate-rows", 0, "A table may have `N` rows that maintain would add to an index, and as many deleted ones that it would drop.")
	return c
}

// complaint is empty for a table that passes.
func (c *healthCheck) complaint(r inspectReport) string {
	switch {
	case r.UpkeepIsOff:
		return ""
	case r.Upkeep == nil && r.Compaction == nil:
		return "cannot be maintained: " + r.whyNot("compaction")
	case r.Upkeep == nil:
		return "cannot be maintained: " + r.whyNot("upkeep")
	}
	var faults []string
	gain := r.Upkeep.Compaction
	if excess := uint64(max(0, gain.FragmentsRemoved-gain.FragmentsAdded) + gain.FragmentsRepacked); excess > c.fragments {
		faults = append(faults, counted(excess, "fragment")+" too many")
	}
	if gain.DeletedRowsRemoved > c.rows {
		faults = append(faults, counted(gain.DeletedRowsRemoved, "deleted row"))
	}
	for _, index := range r.Upkeep.Indexes {
		if index.Retrained {
			faults = append(faults, printable(index.Name)+" is outgrown")
		} else if index.NewRows > c.rows {
			faults = append(faults, fmt.Sprintf("%s lacks %s", printable(index.Name), counted(index.NewRows, "row")))
		}
	}
	return strings.Join(faults, ", ")
}

func (c *healthCheck) overview(tables []tableReport) string {
	rows := [][]string{{"table", "version", "rows", "fragments", "deleted", "size", "indexes", "health"}}
	for _, each := range tables {
		r, isInspected := each.Report.(inspectReport)
		if !isInspected {
			rows = append(rows, []string{each.name(), "-", "-", "-", "-", "-", "-", "failed"})
			continue
		}
		health := c.complaint(r)
		if r.UpkeepIsOff {
			health = "upkeep is off"
		} else if health == "" {
			health = "good"
		}
		rows = append(rows, []string{
			each.name(), fmt.Sprint(r.Version), number(r.Rows), number(r.Fragments), percent(r.DeletedRows, r.Rows+r.DeletedRows),
			size(r.Bytes + r.SidecarBytes), fmt.Sprint(len(r.Indexes)), health,
		})
	}
	return columns("lrrrrrrl", rows)
}

// judge takes the answer for a table or for a root.
func (c *healthCheck) judge(answer report) error {
	all, isRoot := answer.(databaseReport)
	tables := all.Tables
	if !isRoot {
		tables = []tableReport{{Report: answer}}
	}
	var complaints strings.Builder
	for _, each := range tables {
		if r := each.Report.(inspectReport); c.isOn && c.complaint(r) != "" {
			fmt.Fprintf(&complaints, "\n  %s: %s", printable(r.Table), c.complaint(r))
		}
	}
	switch err := fmt.Errorf("%w:%s", errNeedsUpkeep, complaints.String()); {
	case complaints.Len() == 0:
		return nil
	case isRoot:
		return databaseError{err, all}
	default:
		return partialError{err, answer}
	}
}
