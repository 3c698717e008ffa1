package cli

import (
	"context"
	"fmt"

	"github.com/lancecompact/lancecompact/core"
)

type planReport struct {
	Table       string          `json:"table"`
	ReadVersion uint64          `json:"read_version"`
	Tasks       []taskReport    `json:"tasks"`
	Fragments   []core.Decision `json:"fragments"`
}

type taskReport struct {
	FragmentIDs []uint64 `json:"fragment_ids"`
	totals
}

// totals add up some fragments.
type totals struct {
	count       int64
	Rows        uint64 `json:"rows"`
	DeletedRows uint64 `json:"deleted_rows"`
	Bytes       int64  `json:"bytes"`
}

func (t *totals) add(fragment core.Fragment) {
	t.count++
	t.Rows += fragment.PhysicalRows - fragment.DeletedRows
	t.DeletedRows += fragment.DeletedRows
	t.Bytes += fragment.Bytes
}

func (t totals) String() string {
	return fmt.Sprintf("%s (%s, %s deleted, %s)",
		counted(t.count, "fragment"), counted(t.Rows, "row"), number(t.DeletedRows), size(t.Bytes))
}

func explain(ctx context.Context, dataset *core.Dataset, options core.CompactionOptions) (report, error) {
	plan, err := dataset.PlanCompaction(ctx, options)
	if err != nil {
		return nil, err
	}
	answer := planReport{
		Table:       dataset.URI(),
		ReadVersion: plan.ReadVersion(),
		Tasks:       make([]taskReport, len(plan.Tasks())),
		Fragments:   orEmpty(plan.Explain()),
	}
	for _, decision := range answer.Fragments {
		if decision.Task >= 0 {
			task := &answer.Tasks[decision.Task]
			task.FragmentIDs = append(task.FragmentIDs, decision.ID)
			task.add(decision.Fragment)
		}
	}
	return answer, nil
}

// span is neighbouring fragments that share a task and a reason.
type span struct {
	first  core.Decision
	lastID uint64
	totals
}

func spansOf(decisions []core.Decision) []span {
	var spans []span
	for i, decision := range decisions {
		if i == 0 || decision.Task != decisions[i-1].Task || decision.Reason != decisions[i-1].Reason {
			spans = append(spans, span{first: decision})
		}
		current := &spans[len(spans)-1]
		current.lastID = decision.ID
		current.add(decision.Fragment)
	}
	return spans
}

func (s span) row() []string {
	ids, fate := fmt.Sprint(s.first.ID), "keep"
	if s.count > 1 {
		ids = fmt.Sprintf("%d-%d", s.first.ID, s.lastID)
	}
	if s.first.Task >= 0 {
		fate = fmt.Sprint("task ", s.first.Task)
	}
	return []string{ids, number(s.count), number(s.Rows), number(s.DeletedRows), size(s.Bytes), fate, s.first.Explanation}
}

func decisionsText(decisions []core.Decision) string {
	rows := [][]string{{"fragments", "count", "rows", "deleted", "size", "plan", "why"}}
	for _, each := range spansOf(decisions) {
		rows = append(rows, each.row())
	}
	return columns("lrrrrll", rows)
}

func (r planReport) text() string {
	var rewritten, kept totals
	for _, decision := range r.Fragments {
		if decision.Task >= 0 {
			rewritten.add(decision.Fragment)
		} else {
			kept.add(decision.Fragment)
		}
	}
	// The totals come last, where a long plan leaves them on the screen.
	return fmt.Sprintf("Plan for version %d of %s\n\n%s\nWould rewrite %v in %s.\nWould keep %v.\nNothing was written.\n",
		r.ReadVersion, r.Table, decisionsText(r.Fragments), rewritten, counted(int64(len(r.Tasks)), "task"), kept)
}
