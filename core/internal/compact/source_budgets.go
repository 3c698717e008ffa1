package compact

import (
	"slices"
)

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
