package compact

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/option"
	"github.com/lancecompact/lancecompact/core/internal/order"
)

const (
	// MaintainPrefix starts the config keys that steer a table's upkeep. SortsStableIDs is the name of one.
	MaintainPrefix = "lancecompact.maintain."
	SortsStableIDs = "sort_stable_row_ids"

	defaultSortGroupBytes = 16 << 30
	// mostSortRows keeps a row's place within 32 bits.
	mostSortRows = math.MaxUint32
)

func (o *Options) sortGroupBytes() int64 {
	return *cmp.Or(o.SortGroupBytes, new(int64(defaultSortGroupBytes)))
}

// resortsAll says that even a run which has no other to merge with is sorted again. Upkeep would do so for ever.
func (o *Options) resortsAll() bool { return isOn(o.Recluster) && !isOn(o.Upkeep) }

func (j *job) order() (*order.Order, error) {
	return order.Parse(j.schema, j.options.SortBy, j.options.ClusterBy)
}

// checkOrderApplies takes the order out of the options of an upkeep that may not shuffle stable row ids.
func (j *job) checkOrderApplies() {
	o := j.options
	if !o.sorts() && isOn(o.Recluster) {
		j.notices = append(j.notices, "recluster has no effect, since neither sort_by nor cluster_by is set")
	} else if !o.sorts() || !isOn(o.Upkeep) || !j.snapshot.HasStableRowIDs() {
		return
	}
	var allowed *bool
	// Maintain refuses a value that does not parse.
	_ = option.Option{Value: option.Flag(&allowed)}.Set("", j.snapshot.Manifest.Config[MaintainPrefix+SortsStableIDs])
	if o.sorts() && !isOn(allowed) {
		o.SortBy, o.ClusterBy = []string{}, nil
		j.notices = append(j.notices, "the rows were not sorted, since shuffled stable row ids slow readers; "+
			"the table's config allows it with "+MaintainPrefix+SortsStableIDs+" = true")
	}
}

func (j *job) shuffledIDsNotice(tasks []*Task) []string {
	if !j.options.sorts() || !j.snapshot.HasStableRowIDs() || isOn(j.options.Upkeep) || len(tasks) == 0 || tasks[0].isRepack() {
		return nil
	}
	return []string{"sorting shuffles the table's stable row ids, which slows readers and adds up to 4 bytes a row to every later manifest, " +
		"or about 24 if the rows come from several versions; the config key lance.row_lineage.spill keeps them in the data files"}
}

func (p *picker) loadOrder(j *job) (err error) {
	p.order, err = j.order()
	for i := 0; i < len(p.fragments) && p.order != nil; i++ {
		p.fragments[i].run = p.order.RunOf(p.fragments[i].Fragment)
	}
	return err
}

// byRun puts together the fragments of each sorted run that may be rewritten together. Every other is by itself.
func (p *picker) byRun(fragments members) (runs []members) {
	places := map[[2]string]int{}
	for _, i := range fragments {
		m := &p.fragments[i]
		if m.run == "" || p.options.resortsAll() {
			runs = append(runs, members{i})
			continue
		}
		key := [2]string{m.run, p.indexes.Side(uint32(m.Id))}
		if _, isKnown := places[key]; !isKnown {
			places[key], runs = len(runs), append(runs, nil)
		}
		runs[places[key]] = append(runs[places[key]], i)
	}
	return runs
}

// units divides candidates into what is merged whole or not at all. A fragment with waste is taken out of a longer run,
// to be rewritten alone: it then stays in the run, whose ranges still don't overlap.
func (p *picker) units(candidates members) (units []members, alone members) {
	for _, run := range p.byRun(candidates) {
		if len(run) > 1 {
			run, alone = p.splitOffWaste(run, alone)
		}
		if len(run) > 0 {
			units = append(units, run)
		}
	}
	return units, alone
}

func (p *picker) splitOffWaste(run, wasteful members) (sound, _ members) {
	for _, i := range run {
		if p.reasons[i] == reasonResort {
			sound = append(sound, i)
		} else {
			wasteful = append(wasteful, i)
		}
	}
	return sound, wasteful
}

// isFullRun says that a run is too large to share a group with its like.
func (p *picker) isFullRun(run members) bool {
	size := p.total(run)
	return p.fragments[run[0]].run != "" && (2*size.liveBytes > float64(p.options.sortGroupBytes()) || 2*size.liveRows > mostSortRows)
}

// sortedBins has one bin for all that may be sorted together.
func (p *picker) sortedBins() (bins []members) {
	var candidates members
	for i, why := range p.reasons {
		if why >= reasonSmall {
			candidates = append(candidates, i)
		}
	}
	places, mergesRuns := map[string]int{}, isOn(p.options.Recluster) || isOn(p.options.Upkeep)
	for _, run := range p.byRun(candidates) {
		first := &p.fragments[run[0]]
		if first.run != "" && !p.options.resortsAll() && (!mergesRuns || p.isFullRun(run)) {
			sound, wasteful := p.splitOffWaste(run, nil)
			p.mark(sound, reasonSorted)
			bins = slices.AppendSeq(bins, slices.Chunk(wasteful, 1))
			continue
		}
		side := p.indexes.Side(uint32(first.Id))
		if _, isKnown := places[side]; !isKnown {
			places[side], bins = len(bins), append(bins, nil)
		}
		bins[places[side]] = append(bins[places[side]], run...)
	}
	return bins
}

// sortGroups cuts a bin into groups of like size, between its runs.
func (p *picker) sortGroups(bin members) (groups []members) {
	limit, rest := float64(p.options.sortGroupBytes()), p.total(bin).liveBytes
	var taken load
	var share float64
	for i, run := range p.byRun(bin) {
		size := p.total(run)
		if taken.add(size, 1); i == 0 || taken.liveBytes > limit || taken.liveRows > mostSortRows || taken.liveBytes-size.liveBytes/2 > share {
			groups, taken, share = append(groups, nil), size, rest/max(1, math.Ceil(rest/limit))
		}
		groups[len(groups)-1], rest = append(groups[len(groups)-1], run...), rest-size.liveBytes
	}
	for _, group := range groups {
		slices.Sort(group)
	}
	return groups
}

// isMergedAlready says that a task has only sound fragments of one run.
func (p *picker) isMergedAlready(task members) bool {
	return p.order != nil && !p.options.resortsAll() && !slices.ContainsFunc(task, func(i int) bool {
		return p.reasons[i] != reasonResort || p.fragments[i].run != p.fragments[task[0]].run
	})
}

// separatedGroups names the indexes that keep unsorted fragments from being sorted together.
func (p *picker) separatedGroups(tasks []members) (warnings []string) {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(task members) bool { return p.reasons[task[0]] != reasonUnsorted })
	for _, task := range tasks {
		for _, each := range p.indexes.Separations(uint32(p.fragments[tasks[0][0]].Id), uint32(p.fragments[task[0]].Id)) {
			warnings = append(warnings, fmt.Sprintf("the index %q keeps fragments from being sorted together, since %s", each.Index, each.Reason))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// Clustering says how far a table has the order that its options ask for.
type Clustering struct {
	// Method is "sort", "curve" or "vector".
	Method string   `json:"method"`
	Keys   []string `json:"keys"`
	// Runs counts the sets of fragments that were sorted together. Any key lies in about one fragment of each.
	Runs              int64  `json:"runs"`
	SortedRows        uint64 `json:"sorted_rows"`
	LargestRunRows    uint64 `json:"largest_run_rows"`
	UnsortedRows      uint64 `json:"unsorted_rows"`
	UnsortedFragments int64  `json:"unsorted_fragments"`
}

// Clustering is nil if the plan has no order.
func (p *Plan) Clustering() *Clustering {
	if p.picker.order == nil {
		return nil
	}
	c, runs := &Clustering{Method: string(p.picker.order.Method), Keys: p.picker.order.Keys()}, map[string]uint64{}
	for i := range p.picker.fragments {
		if m := &p.picker.fragments[i]; m.run == "" {
			c.UnsortedRows, c.UnsortedFragments = c.UnsortedRows+m.live(), c.UnsortedFragments+1
		} else {
			runs[m.run] += m.live()
			c.SortedRows, c.LargestRunRows = c.SortedRows+m.live(), max(c.LargestRunRows, runs[m.run])
		}
	}
	c.Runs = int64(len(runs))
	return c
}
