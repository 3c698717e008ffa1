package compact

import (
	"fmt"
	"slices"
)

// reason says why a fragment is rewritten or not. Those from reasonSmall on make it a candidate.
type reason uint8

const (
	reasonSettled reason = iota
	reasonExcluded
	reasonScope
	reasonFull
	reasonFullBytes
	reasonSorted
	reasonIndex
	reasonAlone
	reasonNoGain
	reasonTier
	reasonIndexCost
	reasonOverBudget
	reasonSmall
	// Those from here on make it worth rewriting on its own.
	reasonDeletions
	reasonDropped
	reasonManyFiles
	reasonDeadFile
	reasonDamaged
	reasonUnsorted
	reasonResort
	// This one is given only after the rewrites are chosen.
	reasonRepack
)

var reasonTexts = [...]struct{ word, explanation string }{
	reasonSettled:    {"settled", "this version is the result of a complete compaction with the same options"},
	reasonExcluded:   {"excluded", "named in excluded_fragment_ids"},
	reasonScope:      {"scope", "not repacked, and the scope repack_columns rewrites no fragment"},
	reasonFull:       {"full", "has target_rows_per_fragment rows, and too few deleted ones to materialize"},
	reasonFullBytes:  {"full_bytes", "near target_bytes_per_fragment or max_bytes_per_file, or has min_bytes_per_file"},
	reasonSorted:     {"sorted", "in the order that is asked for; recluster would sort it together with the rest"},
	reasonUnsorted:   {"unsorted", "not in the order that is asked for"},
	reasonResort:     {"resort", "in order, and to be sorted together with other fragments"},
	reasonIndex:      {"index", "under an index that cannot be remapped, and allow_index_coverage_loss is off"},
	reasonAlone:      {"alone", "small, but has no neighbour to merge with"},
	reasonNoGain:     {"no_gain", "small, but the byte limits would give no fewer fragments"},
	reasonTier:       {"tier", "small, but larger than all smaller fragments together, so it waits for them to catch up"},
	reasonIndexCost:  {"index_cost", "under an index segment that is too large to write again for its sake"},
	reasonOverBudget: {"over_budget", "left for a later run by a max_source_* budget"},
	reasonSmall:      {"small", "has fewer than target_rows_per_fragment rows"},
	reasonDeletions:  {"deletions", "its share of deleted rows is above materialize_deletions_threshold"},
	reasonDropped:    {"dropped_columns", "the share of its bytes in dropped or replaced columns is above dropped_columns_threshold"},
	reasonManyFiles:  {"many_files", "has more than max_files_per_fragment data files"},
	reasonDeadFile:   {"dead_file", "keeps a file of dropped or replaced columns only for the row lineage in it"},
	reasonDamaged:    {"damaged", "has structs that stock Lance misreads; verify says which"},
	reasonRepack:     {"repack", "has more than max_data_files_per_fragment data files, so some columns move into one"},
}

// Explain gives a decision for each fragment of the table.
func (p *Plan) Explain() []Decision {
	decisions := make([]Decision, len(p.picker.fragments))
	texts := reasonTexts
	for why := range texts {
		texts[why].explanation = p.explanation(reason(why))
	}
	for i := range decisions {
		m, text := &p.picker.fragments[i], texts[p.picker.reasons[i]]
		decisions[i] = Decision{describe(m.withCounts()), -1, text.word, text.explanation}
	}
	for task, fragments := range p.chosen {
		for _, i := range fragments {
			decisions[i].Task = task
		}
	}
	return decisions
}

func (p *Plan) explanation(why reason) string {
	text := reasonTexts[why].explanation
	switch {
	case why == reasonExcluded && p.Options != nil && p.Options.IncludedFragmentIDs != nil:
		text += ", or not in included_fragment_ids"
	case why == reasonIndex:
		for _, obstacle := range p.picker.indexes.Obstacles {
			text += fmt.Sprintf("; %q: %s", obstacle.Index, obstacle.Reason)
		}
	}
	return text
}

// Warnings tells of work that the plan leaves undone, and that its user would not expect.
func (p *Plan) Warnings() []string {
	return slices.Concat(p.damageWarnings(), p.indexWarnings(), p.notices, p.picker.separatedGroups(p.chosen))
}
