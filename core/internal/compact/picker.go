package compact

import (
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/order"
)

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
