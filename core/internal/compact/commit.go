package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// commit is some results on their way into a table: first ids are reserved, then the fragments are swapped
// and the indexes follow them. Its results are all rewrites, or else all repacks, which take one step.
type commit struct {
	// current is any version of the table.
	current   *table.Snapshot
	groups    []*group
	policy    follow.Policy
	resources work.Resources
	history   *history
	// settled is the fingerprint to record if nobody else committed since planning. It may be empty.
	settled string

	// delegate is nil unless workers write the segments. run then ends with writer.ErrDelegated until they all have.
	delegate   *writer.Delegate
	places     []*loadedPlaces
	isReserved bool
	// catching is the catch-up that is under way, or nil.
	indexes, catching *follow.Job
	deletions         deletionFiles
	// lost is the coverage that catching up cost.
	lost []index.LostCoverage
	// added and metrics are those of the last attempt.
	added   []*pb.Fragment
	metrics Metrics
}

func newCommit(current *table.Snapshot, results []*Result, policy follow.Policy, resources work.Resources, seen *history) *commit {
	c := &commit{current: current, policy: policy, resources: resources, history: seen}
	c.deletions.paths = map[string]bool{}
	for _, result := range results {
		c.groups = append(c.groups, newGroup(result))
	}
	return c
}

func (c *commit) newIndexJob() *follow.Job {
	w := writer.New(c.current, c.resources, nil)
	w.Delegate = c.delegate
	return follow.NewJob(w)
}

func (c *commit) start() (err error) {
	c.indexes = c.newIndexJob()
	for _, g := range c.groups {
		places := &loadedPlaces{result: g.Result, from: c.current.Table.Store}
		c.places = append(c.places, places)
		if g.mapping, err = g.newMapping(places); err != nil {
			return err
		}
	}
	return nil
}

func (c *commit) run(ctx context.Context) (committed *table.Snapshot, err error) {
	defer func() {
		if !errors.Is(err, writer.ErrDelegated) {
			err = c.finish(ctx, committed, err)
		}
	}()
	if c.indexes == nil {
		if err := c.start(); err != nil {
			return nil, err
		}
	}
	var results []*Result
	for _, g := range c.groups {
		results = append(results, g.Result)
	}
	outputs := outputNames(results)
	change := table.Change{ReadVersion: c.history.planned, Check: func(version uint64, other *pb.Transaction) error {
		c.history.note(version, other)
		return checkNotCommitted(outputs, version, other)
	}}
	if results[0].isRepack() {
		return c.step(ctx, change, c.publishRepacks)
	} else if len(outputs) > 0 && !c.isReserved {
		if _, err := c.step(ctx, change, c.reserver()); err != nil {
			return nil, err
		}
		c.isReserved = true
	}
	return c.step(ctx, change, c.publish)
}

// step makes one of the commit's two versions.
func (c *commit) step(ctx context.Context, change table.Change, apply func(context.Context, *table.Draft) (*pb.Transaction, error)) (*table.Snapshot, error) {
	var wrote bool
	change.Checked = c.history.checked
	change.Apply = func(ctx context.Context, draft *table.Draft) (transaction *pb.Transaction, err error) {
		if err = c.rebase(ctx, &draft.Snapshot); err == nil {
			transaction, err = apply(ctx, draft)
		}
		wrote = transaction != nil
		return transaction, err
	}
	committed, err := c.current.Table.Commit(ctx, change)
	for turn := 0; errors.Is(err, follow.ErrBehind) && turn < mostCatchUps; turn++ {
		if err = c.catchUp(ctx); err == nil {
			committed, err = c.current.Table.Commit(ctx, change)
		}
	}
	if err != nil {
		return nil, err
	}
	if c.history.checked = committed.Version(); wrote {
		c.history.own++
	}
	return committed, nil
}

const mostCatchUps = 3

func (c *commit) catchUp(ctx context.Context) error {
	if c.catching == nil {
		c.catching = c.newIndexJob()
	}
	_, report, err := c.catching.CatchUp(ctx)
	if !errors.Is(err, writer.ErrDelegated) {
		c.catching = nil
	}
	if errors.Is(err, table.ErrOutcomeUnknown) {
		// That commit named none of this one's files.
		return errs.New(errs.KindOf(err), "catching up the indexes: %s", err.Error())
	}
	c.lost = append(c.lost, report.LostCoverage...)
	if len(report.Changed) > 0 {
		c.history.own++
	}
	return err
}

// rebase brings the groups up to a version, and gives up those that cannot land on it.
func (c *commit) rebase(ctx context.Context, latest *table.Snapshot) error {
	fields := fieldTypesOf(latest)
	for _, g := range c.groups {
		if g.conflict != nil {
			continue
		}
		if err := g.unlessLost(g.rebase(ctx, latest, fields, c.history)); err != nil {
			return err
		}
	}
	if c.groups[0].isRepack() {
		return nil
	}
	groups := c.committable()
	conflicts, err := c.indexes.Conflicts(ctx, latest, rewritesOf(groups), c.policy)
	for i, conflict := range conflicts {
		groups[i].conflict = conflict
	}
	return err
}

// unlessLost keeps a conflict as the group's own, and returns any other error.
func (g *group) unlessLost(err error) error {
	if errors.Is(err, table.ErrRetryable) {
		g.conflict, err = err, nil
	}
	return err
}

// committable lists the groups that have something to commit.
func (c *commit) committable() []*group {
	return slices.DeleteFunc(slices.Clone(c.groups), func(g *group) bool { return g.conflict != nil || len(g.sources()) == 0 })
}

// conflict returns why the first lost group is lost, or nil if none is.
func (c *commit) conflict() error {
	for _, g := range c.groups {
		if g.conflict != nil {
			return g.conflict
		}
	}
	return nil
}

func rewritesOf(groups []*group) []catalog.Rewrite {
	rewrites := make([]catalog.Rewrite, len(groups))
	for i, g := range groups {
		rewrites[i] = g.rewrite()
	}
	return rewrites
}

// reserver returns the change that gives the outputs their ids.
func (c *commit) reserver() func(context.Context, *table.Draft) (*pb.Transaction, error) {
	first := true
	return func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
		if first {
			if err := checkOutputs(ctx, draft, c.committable(), (*group).unlessLost); err != nil {
				return nil, err
			}
		}
		groups, count := c.committable(), 0
		for _, g := range groups {
			count += len(g.NewFragments)
		}
		if count == 0 {
			return nil, nil
		}
		nextID, transaction, err := draft.ReserveFragments(count)
		for _, g := range groups {
			nextID = g.number(nextID)
		}
		// Writing the indexes now finds a damaged one while the table is still untouched. The work stands
		// unless another writer takes these ids first.
		if err == nil && first && len(draft.Indexes.Segments) > 0 && c.delegate == nil {
			_, err = c.swap(ctx, draft.Copy(), groups)
		}
		first = first && err != nil
		return transaction, err
	}
}

func (c *commit) publish(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
	groups := c.committable()
	if len(groups) == 0 {
		c.added, c.metrics = nil, Metrics{}
		return nil, c.conflict()
	}
	transaction, err := c.swap(ctx, draft, groups)
	if err != nil {
		return nil, err
	}
	c.markSettled(draft, transaction)
	// This comes last, since the indexes can take long.
	return transaction, checkOutputs(ctx, draft, groups, func(_ *group, err error) error { return err })
}

func checkOutputs(ctx context.Context, draft *table.Draft, groups []*group, judge func(*group, error) error) error {
	return work.InParallel(ctx, len(groups), work.SmallReads, func(ctx context.Context, i int) error {
		g := groups[i]
		return judge(g, draft.Checks.Run(fmt.Sprint(g.Fragments[0].Id), func() error { return g.checkOutputs(ctx, &draft.Snapshot) }))
	})
}

// swap puts the outputs of some groups in the place of their sources, and has the indexes follow.
func (c *commit) swap(ctx context.Context, draft *table.Draft, groups []*group) (*pb.Transaction, error) {
	swaps := make([]*pb.Transaction_Rewrite_Group, len(groups))
	err := work.InParallel(ctx, len(groups), work.SmallReads, func(ctx context.Context, i int) (err error) {
		swaps[i], err = groups[i].swap(ctx, draft, &c.deletions)
		return err
	})
	if err != nil {
		return nil, err
	}
	transaction, err := draft.Rewrite(swaps)
	if err != nil {
		return nil, err
	}
	followed, err := c.indexes.Follow(ctx, draft, rewritesOf(groups), c.policy)
	if err != nil {
		return nil, err
	}
	transaction.GetRewrite().RewrittenIndexes = followed.Rewritten()
	c.added, c.metrics = nil, Metrics{LostCoverage: slices.Concat(c.lost, followed.Lost)}
	for _, each := range swaps {
		c.added = append(c.added, each.NewFragments...)
		c.metrics.add(metricsOf(each.OldFragments, each.NewFragments))
	}
	c.metrics.ConflictedFragmentIDs = c.lostSources()
	return transaction, nil
}

func (c *commit) lostSources() (ids []uint32) {
	for _, g := range c.groups {
		if g.conflict != nil {
			ids = append(ids, g.sourceIDs()...)
		}
	}
	return ids
}

// finish removes the deletion and index files that did not end up in the table, and returns cause, the commit's error.
func (c *commit) finish(ctx context.Context, committed *table.Snapshot, cause error) error {
	for _, each := range c.places {
		each.close()
	}
	if c.catching != nil {
		_ = c.catching.Finish(ctx, nil, nil)
	}
	if errors.Is(cause, table.ErrOutcomeUnknown) {
		return cause
	} else if cause != nil {
		c.added = nil
	}
	if err := c.deletions.removeBut(context.WithoutCancel(ctx), c.current.Table.Store, c.added); cause != nil {
		cause = withCleanup(cause, err)
	}
	return c.indexes.Finish(ctx, committed, cause)
}

// unused returns, after a commit, the results cut down to the files that the table does not name.
func (c *commit) unused() (results []*Result) {
	added := outputNames([]*Result{{NewFragments: c.added}})
	for _, g := range c.groups {
		rest := &Result{Task: g.Task, places: g.places}
		for i, fragment := range g.NewFragments {
			if !added[fragment.Files[0].Path] {
				rest.NewFragments, rest.sidecarBytes = append(rest.NewFragments, fragment), append(rest.sidecarBytes, g.sidecarBytes[i])
			}
		}
		if len(rest.NewFragments) > 0 || rest.places != nil {
			results = append(results, rest)
		}
	}
	return results
}
