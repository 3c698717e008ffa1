package compact

import (
	"fmt"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/index"
)

// indexWarnings tells of fragments that the plan leaves alone, and would rewrite if the table had no indexes.
func (p *Plan) indexWarnings() (warnings []string) {
	actual := &p.picker
	if !slices.ContainsFunc(actual.reasons, func(why reason) bool { return why == reasonIndex || why == reasonAlone }) {
		return nil
	}
	free := picker{options: actual.options, fragments: actual.fragments, fields: actual.fields, tiers: actual.tiers, order: actual.order}
	var pinned int
	var separations []index.Skipped
	for _, task := range free.pick() {
		for at, i := range task {
			if actual.reasons[i] == reasonIndex {
				pinned++
			}
			if before := task[max(at-1, 0)]; actual.reasons[before] == reasonAlone || actual.reasons[i] == reasonAlone {
				separations = append(separations, actual.indexes.Separations(uint32(actual.fragments[before].Id), uint32(actual.fragments[i].Id))...)
			}
		}
	}
	for _, each := range actual.indexes.Obstacles {
		if pinned > 0 {
			warnings = append(warnings, fmt.Sprintf("the index %q keeps fragments from being compacted, since %s; "+
				"drop it and build it again afterwards, or set allow_index_coverage_loss", each.Index, each.Reason))
		}
	}
	for _, each := range separations {
		warnings = append(warnings, fmt.Sprintf("the index %q keeps small fragments apart, since %s", each.Index, each.Reason))
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}
