package compact

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Commit publishes results, all or none, and returns the version to go on from. current is any version of the table.
func Commit(ctx context.Context, current *table.Snapshot, results []*Result, options *Options) (*table.Snapshot, Metrics, error) {
	if _, err := newJob(current, options); err != nil || len(results) == 0 {
		return current, Metrics{}, err
	}
	if err := checkResults(ctx, current, results); err != nil {
		return nil, Metrics{}, err
	}
	c, err := newCommit(results, options)
	if err != nil {
		return nil, Metrics{}, err
	}
	committed, err := c.run(ctx, current)
	if err == nil {
		return committed, c.metrics(), nil
	}
	// Any other failure leaves the results as good as they were, so the caller may try them again.
	if errs.KindOf(err) == errs.Conflict {
		err = c.abandon(context.WithoutCancel(ctx), current.Table, err)
	}
	return nil, Metrics{}, err
}

// checkResults refuses results that repeat, overlap or come from another table.
func checkResults(ctx context.Context, current *table.Snapshot, results []*Result) error {
	sources, outputs, planned := map[uint64]bool{}, map[string]bool{}, map[uint64]*table.Snapshot{}
	for _, result := range results {
		for _, fragment := range result.Fragments {
			if sources[fragment.Id] {
				return errs.New(errs.Invalid, "fragment %d is rewritten twice: the results repeat or overlap", fragment.Id)
			}
			sources[fragment.Id] = true
		}
		for _, fragment := range result.NewFragments {
			name := fragment.Files[0].Path
			if outputs[name] {
				return errs.New(errs.Invalid, "the results name the new file %s twice", name)
			}
			outputs[name] = true
		}
		snapshot, err := planned[result.ReadVersion], error(nil)
		if snapshot == nil {
			snapshot, err = result.plannedVersion(ctx, current)
		}
		if snapshot != nil {
			planned[result.ReadVersion], err = snapshot, result.checkBelongsTo(snapshot)
		}
		if err != nil {
			return err
		}
	}
	for _, snapshot := range planned {
		if name := firstNamed(snapshot.Manifest.Fragments, outputs); name != "" {
			return errs.New(errs.Invalid, "the results call %s new, but version %d holds it", name, snapshot.Version())
		}
	}
	return nil
}

func firstNamed(fragments []*pb.Fragment, names map[string]bool) string {
	for _, fragment := range fragments {
		for _, data := range fragment.Files {
			if names[data.Path] {
				return data.Path
			}
		}
	}
	return ""
}

// commit is some results on their way into a table: first ids are reserved, then the fragments are swapped
// and the indexes follow them.
type commit struct {
	results   []*Result
	policy    index.Policy
	resources work.Resources
	// settled is the fingerprint to record if nobody else committed since planning. It may be empty.
	settled string

	indexes *index.Job
	lost    []index.LostCoverage
}

// newCommit takes each choice from the options given, or else from the results' plans.
func newCommit(results []*Result, given *Options) (*commit, error) {
	c := &commit{results: results, policy: index.Policy{Defer: true}}
	for _, result := range results {
		options := *result.Options
		options.DeferIndexRemap = cmp.Or(given.DeferIndexRemap, options.DeferIndexRemap)
		options.AllowIndexCoverageLoss = cmp.Or(given.AllowIndexCoverageLoss, options.AllowIndexCoverageLoss)
		options.MergeIndexSegments = cmp.Or(given.MergeIndexSegments, options.MergeIndexSegments)
		options.NumThreads, options.MemoryLimit = cmp.Or(given.NumThreads, options.NumThreads), cmp.Or(given.MemoryLimit, options.MemoryLimit)
		resolved, err := options.resolve(nil)
		if err != nil {
			return nil, err
		}
		own := resolved.indexPolicy()
		c.policy = index.Policy{Defer: c.policy.Defer && own.Defer, AllowLoss: c.policy.AllowLoss || own.AllowLoss, Merge: c.policy.Merge || own.Merge}
		c.resources = resolved.resources()
	}
	return c, nil
}

func (c *commit) metrics() Metrics {
	metrics := totalMetrics(c.results)
	metrics.LostCoverage = c.lost
	return metrics
}

func (c *commit) readVersion() uint64 {
	oldest := c.results[0].ReadVersion
	for _, result := range c.results {
		oldest = min(oldest, result.ReadVersion)
	}
	return oldest
}

func (c *commit) run(ctx context.Context, current *table.Snapshot) (committed *table.Snapshot, err error) {
	c.indexes = index.NewJob(current, c.resources, nil)
	defer func() { err = c.indexes.Finish(ctx, committed, err) }()
	change := table.Change{ReadVersion: c.readVersion(), Check: checkTransaction}
	undisturbed := change.ReadVersion
	var firstID uint64
	if count := totalMetrics(c.results).FragmentsAdded; count > 0 {
		rehearsed := false
		change.Apply = func(ctx context.Context, draft *table.Draft) (transaction *pb.Transaction, err error) {
			if err = c.checkState(ctx, &draft.Snapshot); err == nil {
				firstID, transaction, err = draft.ReserveFragments(int(count))
			}
			// Writing the indexes now finds a damaged one while the table is still untouched. The work stands
			// unless another writer takes these ids first.
			if err == nil && !rehearsed && len(draft.Indexes.Segments) > 0 {
				rehearsed = true
				_, err = c.swap(ctx, draft.Copy(), firstID)
			}
			return transaction, err
		}
		reserved, err := current.Table.Commit(ctx, change)
		if err != nil {
			return nil, err
		}
		change.Checked = reserved.Version()
		undisturbed++
	}
	change.Apply = func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
		if err := c.checkState(ctx, &draft.Snapshot); err != nil {
			return nil, err
		}
		transaction, err := c.swap(ctx, draft, firstID)
		if err == nil && c.settled != "" && draft.Version() == undisturbed {
			transaction.Properties = map[string]string{settledProperty: c.settled}
		}
		return transaction, err
	}
	return current.Table.Commit(ctx, change)
}

// swap puts the new fragments, numbered from nextID, in the place of the old, and has the indexes follow.
func (c *commit) swap(ctx context.Context, draft *table.Draft, nextID uint64) (*pb.Transaction, error) {
	groups, rewrites := make([]*pb.Transaction_Rewrite_Group, len(c.results)), make([]index.Rewrite, len(c.results))
	for i, result := range c.results {
		group := new(pb.Transaction_Rewrite_Group)
		for _, fragment := range result.Fragments {
			group.OldFragments = append(group.OldFragments, draft.Fragment(fragment.Id))
		}
		for _, fragment := range result.NewFragments {
			numbered := proto.CloneOf(fragment)
			numbered.Id, nextID = nextID, nextID+1
			group.NewFragments = append(group.NewFragments, numbered)
		}
		groups[i], rewrites[i] = group, index.Rewrite{Old: result.Fragments, Deleted: result.deleted, New: group.NewFragments}
	}
	transaction, err := draft.Rewrite(groups)
	if err != nil {
		return nil, err
	}
	followed, err := c.indexes.Follow(ctx, draft, rewrites, c.policy)
	if err != nil {
		return nil, err
	}
	transaction.GetRewrite().RewrittenIndexes, c.lost = followed.Rewritten(), followed.Lost
	return transaction, nil
}

// checkTransaction looks only for what the latest manifest cannot show: a new column can take a dropped one's id.
func checkTransaction(version uint64, other *pb.Transaction) error {
	if other.GetMerge() != nil {
		return table.Retryable("version %d added or changed columns", version)
	}
	return nil
}

// checkState makes sure that swapping the results into a version would lose nothing.
func (c *commit) checkState(ctx context.Context, latest *table.Snapshot) error {
	fields := fieldTypesOf(latest)
	for _, result := range c.results {
		if err := result.checkSources(latest, fields); err != nil {
			return err
		}
	}
	return work.InParallel(ctx, len(c.results), work.SmallReads, func(ctx context.Context, i int) error {
		return c.results[i].checkOutputs(ctx, latest)
	})
}

func (r *Result) checkSources(latest *table.Snapshot, fields fieldTypes) error {
	for id, written := range r.fields {
		if now, exists := fields[id]; exists && now != written {
			return table.Retryable("a column changed its type after version %d", r.ReadVersion)
		}
	}
	for _, fragment := range r.Fragments {
		if change := fields.changeIn(fragment, latest.Fragment(fragment.Id)); change != "" {
			return table.Retryable("fragment %d %s after version %d", fragment.Id, change, r.ReadVersion)
		}
	}
	if len(r.NewFragments) > 0 && latest.HasStableRowIDs() != (r.NewFragments[0].RowIds != nil) {
		return table.Retryable("the table's use of stable row ids changed after version %d", r.ReadVersion)
	}
	return nil
}

// changeIn says how a fragment's rows came to differ, in the columns of t, or is empty if they are the same.
func (t fieldTypes) changeIn(before, after *pb.Fragment) string {
	if after == nil {
		return "was deleted or compacted"
	}
	if a, b := before.DeletionFile, after.DeletionFile; (a == nil) != (b == nil) || a.GetId() != b.GetId() ||
		a.GetReadVersion() != b.GetReadVersion() {
		return "had rows deleted or updated"
	}
	if !slices.EqualFunc(t.usedFiles(before), t.usedFiles(after), t.sameColumns) {
		return "had columns added or rewritten"
	}
	return ""
}

func (t fieldTypes) sameColumns(a, b *pb.DataFile) bool {
	return a.Path == b.Path && slices.EqualFunc(a.Fields, b.Fields, func(x, y int32) bool { return x == y || !t.has(x) && !t.has(y) })
}

// checkOutputs guards against a cleanup, which may sweep away files that no version names yet.
func (r *Result) checkOutputs(ctx context.Context, latest *table.Snapshot) error {
	for i, fragment := range r.NewFragments {
		data, from := fragment.Files[0], latest.Table.Store
		path := table.DataPath(data.Path)
		info, err := from.Stat(ctx, path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && uint64(info.Size) != data.Size {
			return table.Retryable("the new file %s is missing or incomplete", from.Location(path))
		} else if err != nil {
			return err
		}
		if r.sidecarBytes[i] == 0 {
			continue
		}
		if size, err := sidecarSize(ctx, latest, data); err != nil {
			return err
		} else if size < r.sidecarBytes[i] {
			return table.Retryable("blobs of the new file %s are missing", from.Location(path))
		}
	}
	return nil
}

// abandon removes the results' files after a conflict, but only if it can see that no version has ever held one.
// A result that was committed before conflicts with itself.
func (c *commit) abandon(ctx context.Context, from *table.Table, conflict error) error {
	outputs := map[string]bool{}
	for _, result := range c.results {
		for _, fragment := range result.NewFragments {
			outputs[fragment.Files[0].Path] = true
		}
	}
	var repeated error
	complete, err := from.History(ctx, c.readVersion(), func(version uint64, transaction *pb.Transaction) error {
		for _, group := range transaction.GetRewrite().GetGroups() {
			if name := firstNamed(group.NewFragments, outputs); name != "" {
				repeated = errs.New(errs.Refused, "the result that wrote %s is already committed, in version %d", name, version)
			}
		}
		return repeated
	})
	if repeated != nil {
		return repeated
	}
	if err != nil || !complete {
		return conflict
	}
	latest, err := from.Latest(ctx)
	if err != nil || latest.Version() < c.readVersion() || firstNamed(latest.Manifest.Fragments, outputs) != "" {
		return conflict
	}
	return discard(ctx, from, c.results, conflict)
}
