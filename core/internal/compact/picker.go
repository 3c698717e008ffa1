package compact

import (
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/order"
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

const (
	// fullShare of a byte limit makes a fragment full. It is below cutShare, so a file that was cut stays put.
	fullShare = 0.75
	// cutShare of max_bytes_per_file is the least at which the rewrite cuts a file of ordinary rows.
	cutShare = 0.85
)

// load is the size of a run of fragments. It is in floats, which are exact far beyond any real table.
type load struct {
	// wasteful counts the fragments that are worth rewriting on their own.
	fragments, wasteful, liveRows float64
	// liveData and liveBytes estimate what a rewrite would keep, without and with sidecars.
	liveData, liveBytes float64
	storedData          float64
}

func (l *load) add(other load, sign float64) {
	l.fragments += sign * other.fragments
	l.wasteful += sign * other.wasteful
	l.liveRows += sign * other.liveRows
	l.liveData += sign * other.liveData
	l.liveBytes += sign * other.liveBytes
	l.storedData += sign * other.storedData
}

// members is the positions of some fragments in the manifest, in rising order.
type members []int

// picker chooses tasks. It does no I/O.
type picker struct {
	options   *Options
	fragments []measured
	indexes   follow.Constraints
	reasons   []reason
	// fields is the table's, and repacks has what could be repacked, by position. Either may be nil.
	fields  fieldTypes
	repacks map[int]*repack
	// tiers is nil unless the plan is tiered.
	tiers *tiers
	// order is nil unless the plan sorts.
	order *order.Order
}

func (p *picker) classifyAll() {
	p.reasons = make([]reason, len(p.fragments))
	for i := range p.fragments {
		p.reasons[i] = p.classify(&p.fragments[i])
		if p.reasons[i] >= reasonSmall && p.indexes.Pins(uint32(p.fragments[i].Id)) {
			p.reasons[i] = reasonIndex
		}
	}
}

func (p *picker) pick() []members {
	p.classifyAll()
	var tasks []members
	for _, bin := range p.bins() {
		for _, task := range p.split(bin) {
			switch {
			case p.isMergedAlready(task):
				p.mark(task, reasonSorted)
			case p.gains(p.total(task)):
				tasks = append(tasks, task)
			case len(bin) == 1:
				p.mark(task, reasonAlone)
			default:
				p.mark(task, reasonNoGain)
			}
		}
	}
	for i, why := range p.reasons {
		if p.repacks[i] != nil && why > reasonExcluded && why < reasonSmall && !p.fragments[i].isDamaged {
			p.reasons[i], tasks = reasonRepack, append(tasks, members{i})
		}
	}
	return p.applyBudgets(tasks)
}

// unchecked lists the fragments in which damage would change the plan. A rewrite mends its sources anyway.
func (p *picker) unchecked() (fragments []*measured) {
	for i, why := range p.reasons {
		if why == reasonRepack || why > reasonScope && why < reasonOverBudget {
			fragments = append(fragments, &p.fragments[i])
		}
	}
	return fragments
}

// candidates returns the fragments that are worth rewriting, indexes aside.
func (p *picker) candidates() *roaring.Bitmap {
	if p.tiers != nil {
		return p.tieredCandidates()
	}
	ids := roaring.New()
	for i := range p.fragments {
		if m := &p.fragments[i]; p.classify(m) >= reasonSmall {
			ids.Add(uint32(m.Id))
		}
	}
	return ids
}

func (p *picker) mark(fragments members, why reason) {
	for _, i := range fragments {
		p.reasons[i] = why
	}
}

func (p *picker) classify(m *measured) reason {
	o := p.options
	// Stock compares in 32 bits, which decides ties such as 10 rows of 100.
	deletedShare, threshold := float32(m.deleted)/float32(m.rows), float32(*o.MaterializeDeletionsThreshold)
	switch {
	case o.excludes(uint32(m.Id)):
		return reasonExcluded
	case is(o.Scope, scopeRepacks):
		return reasonScope
	case m.isDamaged:
		return reasonDamaged
	case p.order != nil && m.run == "":
		return reasonUnsorted
	case *o.MaterializeDeletions && deletedShare > threshold:
		return reasonDeletions
	}
	switch why := p.classifyFiles(m); {
	case why != reasonSmall:
		return why
	case p.order == nil:
		return p.classifySize(m)
	case isOn(o.Recluster) || isOn(o.Upkeep) || o.isTiered():
		return reasonResort
	}
	return reasonSorted
}

// classifyFiles gives reasonSmall if nothing is wrong with them.
func (p *picker) classifyFiles(m *measured) reason {
	switch o := p.options; {
	case o.DroppedColumnsThreshold != nil && float64(m.droppedBytes()) > *o.DroppedColumnsThreshold*float64(m.storedBytes()):
		return reasonDropped
	case o.MaxFilesPerFragment != nil && int64(len(m.Files)) > *o.MaxFilesPerFragment:
		return reasonManyFiles
	case *o.CompactionMode != modeForceCopy && p.fields.hasDeadFile(m.Fragment):
		return reasonDeadFile
	}
	return reasonSmall
}

func (p *picker) classifySize(m *measured) reason {
	switch o := p.options; {
	case m.rows >= o.targetRows():
		return reasonFull
	case float64(m.dataBytes+m.sidecarBytes) >= fullShare*float64(*o.TargetBytesPerFragment), p.hasFullFile(m):
		return reasonFullBytes
	}
	return reasonSmall
}

func (p *picker) hasFullFile(m *measured) bool {
	least := p.options.MinBytesPerFile
	if least == nil {
		return float64(m.dataBytes) >= fullShare*float64(*p.options.MaxBytesPerFile)
	}
	// As in stock Lance, the size counts only if a rewrite would not change it.
	return len(m.Files) == 1 && m.DeletionFile == nil && m.dataBytes >= *least &&
		!slices.ContainsFunc(m.Files[0].Fields, func(id int32) bool { return id >= 0 && !p.fields.has(id) })
}

// excludes takes resolved options, whose lists are sorted.
func (o *Options) excludes(id uint32) bool {
	_, excluded := slices.BinarySearch(o.ExcludedFragmentIDs, id)
	_, included := slices.BinarySearch(o.IncludedFragmentIDs, id)
	return excluded || (o.IncludedFragmentIDs != nil && !included)
}

// bins finds the candidates that go together. Unless the plan is tiered, those are the neighbours that the same index
// segments cover.
func (p *picker) bins() (bins []members) {
	if p.tiers != nil {
		return p.tieredBins()
	} else if p.order != nil {
		return p.sortedBins()
	}
	for i, why := range p.reasons {
		if why < reasonSmall {
			continue
		}
		if i > 0 && p.reasons[i-1] >= reasonSmall && p.indexes.MayJoin(uint32(p.fragments[i-1].Id), uint32(p.fragments[i].Id)) {
			bins[len(bins)-1] = append(bins[len(bins)-1], i)
		} else {
			bins = append(bins, members{i})
		}
	}
	return bins
}

func (p *picker) loadOf(i int) load {
	m := &p.fragments[i]
	liveShare := float64(m.live()) / float64(max(m.rows, 1))
	l := load{
		fragments: 1, liveRows: float64(m.live()), storedData: float64(m.dataBytes),
		liveData:  math.Floor(float64(m.dataBytes-m.dropped.Data) * liveShare),
		liveBytes: math.Floor(float64(m.storedBytes()-m.droppedBytes()) * liveShare),
	}
	if p.reasons[i] >= reasonDeletions {
		l.wasteful = 1
	}
	if p.reasons[i] == reasonRepack {
		l.storedData = float64(p.repacks[i].bytes)
	}
	return l
}

func (p *picker) total(fragments members) (sum load) {
	for _, i := range fragments {
		sum.add(p.loadOf(i), 1)
	}
	return sum
}

// wholeOutputs is how many fragments a load would fill, by rows or by bytes.
func (p *picker) wholeOutputs(l load) float64 {
	byRows, byBytes := l.liveRows/float64(p.options.targetRows()), l.liveBytes/float64(*p.options.TargetBytesPerFragment)
	return math.Floor(max(byRows, byBytes))
}

// split cuts a bin wherever both the part before and all that follows would fill a fragment.
func (p *picker) split(bin members) []members {
	if p.order != nil {
		return p.sortGroups(bin)
	}
	var tasks []members
	var taken load
	start, rest := 0, p.total(bin)
	for at, i := range bin {
		taken.add(p.loadOf(i), 1)
		rest.add(p.loadOf(i), -1)
		if p.wholeOutputs(taken) > 0 && p.wholeOutputs(rest) > 0 {
			tasks, start, taken = append(tasks, bin[start:at+1]), at+1, load{}
		}
	}
	return append(tasks, bin[start:])
}

// gains says whether a rewrite would remove some waste or leave fewer fragments.
func (p *picker) gains(l load) bool { return l.wasteful > 0 || p.outputs(l) < l.fragments }

// outputs is how many fragments a rewrite would make of a load.
func (p *picker) outputs(l load) float64 {
	outputs := max(1, p.wholeOutputs(l))
	if limit := float64(*p.options.MaxBytesPerFile); l.liveData/outputs > limit {
		rowsPerFile := max(1, math.Floor(cutShare*limit*l.liveRows/l.liveData))
		outputs *= math.Ceil(l.liveRows / outputs / rowsPerFile)
	}
	return outputs
}

func (p *picker) affords(l load) bool {
	within := func(used float64, budget *int64) bool { return budget == nil || used <= float64(*budget) }
	o := p.options
	return within(l.fragments, o.MaxSourceFragments) && within(l.liveRows, o.MaxSourceRows) && within(l.storedData, o.MaxSourceBytes)
}

// applyBudgets keeps whole tasks while they fit. If not even the first does, it keeps that one if the budgets
// are soft, and otherwise a part of one.
func (p *picker) applyBudgets(tasks []members) []members {
	var spent load
	fitting := slices.IndexFunc(tasks, func(task members) bool {
		spent.add(p.total(task), 1)
		return !p.affords(spent)
	})
	if fitting < 0 {
		return tasks
	} else if is(p.options.SourceBudgetMode, budgetSoft) {
		fitting = max(fitting, 1)
	}
	kept, dropped := tasks[:fitting:fitting], tasks[fitting:]
	for i := 0; len(kept) == 0 && i < len(dropped); i++ {
		if start, end := p.affordablePart(dropped[i]); start < end {
			whole := dropped[i]
			p.mark(whole[:start], reasonOverBudget)
			kept, dropped[i] = []members{whole[start:end]}, whole[end:]
		}
	}
	for _, task := range dropped {
		p.mark(task, reasonOverBudget)
	}
	return kept
}

// affordablePart finds the first run in a task that fits the budgets and still gains. Looking past the task's
// start keeps one large fragment from blocking all that follows.
func (p *picker) affordablePart(task members) (start, end int) {
	var taken load
	for ; start < len(task); start++ {
		for ; end < len(task); end++ {
			grown := taken
			grown.add(p.loadOf(task[end]), 1)
			if !p.affords(grown) {
				break
			}
			taken = grown
		}
		switch {
		case end == start:
			end++
		case p.gains(taken):
			return start, end
		default:
			taken.add(p.loadOf(task[start]), -1)
		}
	}
	return 0, 0
}
