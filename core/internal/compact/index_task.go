package compact

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// indexTask is a segment for a worker to write.
type indexTask struct {
	readVersion uint64
	// wire is called as the task leaves, so that those that wait take little memory.
	wire   func() (*wireIndexTask, error)
	accept func(*wireIndexOutput) error
}

// wireIndexTask has a segment that follows some rewrites, or else the planning or a step of an optimization.
type wireIndexTask struct {
	Follow   *writer.Task        `json:"follow,omitempty"`
	Rewrites []wireRewrite       `json:"rewrites,omitempty"`
	Planning *wirePlanning       `json:"planning,omitempty"`
	Step     *index.Step         `json:"step,omitempty"`
	Inputs   []*index.StepResult `json:"inputs,omitempty"`
}

type wirePlanning struct {
	Options index.OptimizeOptions `json:"options"`
	Workers int                   `json:"workers"`
}

func (w *wireIndexTask) isWhole() bool {
	return w != nil && (w.Follow != nil || w.Planning != nil || w.Step != nil) && !slices.Contains(w.Inputs, nil)
}

// wireRewrite is a result as its commit will add it.
type wireRewrite struct {
	Result  json.RawMessage `json:"result"`
	FirstID uint64          `json:"first_id"`
	// Added has the messages of the outputs that have live rows, with the deletions that were carried over.
	Added [][]byte `json:"added"`
}

type wireIndexOutput struct {
	ReadVersion uint64              `json:"read_version"`
	Follow      *writer.Output      `json:"follow,omitempty"`
	Plan        *index.OptimizePlan `json:"plan,omitempty"`
	Step        *index.StepResult   `json:"step,omitempty"`
}

func (c *commit) takeIndexTasks() (tasks []*indexTask) {
	results := map[uint64]func() ([]byte, error){}
	for _, g := range c.groups {
		results[g.Fragments[0].Id] = sync.OnceValues(g.Encode)
	}
	for _, order := range c.delegate.TakeOrders() {
		accept := func(out *wireIndexOutput) error {
			if out.Follow == nil {
				return errs.New(errs.Invalid, "the outcome is not that of a remap or a merge")
			}
			return order.Accept(out.Follow)
		}
		tasks = append(tasks, &indexTask{order.View.Base.Version(), func() (*wireIndexTask, error) { return orderToWire(order, results) }, accept})
	}
	return tasks
}

// orderToWire takes the encoded results by the id of their first source.
func orderToWire(order *writer.Order, results map[uint64]func() ([]byte, error)) (_ *wireIndexTask, err error) {
	wire := &wireIndexTask{Follow: &order.Task, Rewrites: make([]wireRewrite, len(order.Rewrites))}
	for i, rewrite := range order.Rewrites {
		to := &wire.Rewrites[i]
		if to.Result, err = results[rewrite.Old[0].Id](); err != nil {
			return nil, err
		}
		for _, output := range rewrite.New {
			to.FirstID = rewrite.New[0].Id
			if added := order.View.Fragment(output.Id); added != nil {
				message, err := proto.Marshal(added)
				if err != nil {
					return nil, err
				}
				to.Added = append(to.Added, message)
			}
		}
	}
	return wire, nil
}

func (a *Assignment) executeIndexTask(ctx context.Context, current *table.Snapshot, report func(work.Progress)) (*wireIndexOutput, error) {
	wire, err := a.index.wire()
	if err != nil {
		return nil, err
	}
	base, err := a.Task.plannedVersion(ctx, current)
	if err != nil {
		return nil, err
	} else if base == nil {
		return nil, table.Retryable("version %d has been cleaned up", a.Task.ReadVersion)
	}
	job, out := index.NewJob(base, a.Task.Options.Resources(), report), &wireIndexOutput{ReadVersion: base.Version()}
	switch {
	case wire.Planning != nil:
		out.Plan, err = job.PlanOptimize(ctx, wire.Planning.Options, wire.Planning.Workers)
	case wire.Step != nil:
		out.Step, err = job.Execute(ctx, wire.Step, wire.Inputs)
	default:
		out.Follow, err = wire.follow(ctx, job.Writer)
	}
	return out, base.Overtaken(ctx, err)
}

// follow makes the draft that the commit had, as far as the task needs it.
func (w *wireIndexTask) follow(ctx context.Context, with *writer.Writer) (*writer.Output, error) {
	rewrites, swaps := make([]catalog.Rewrite, len(w.Rewrites)), make([]*pb.Transaction_Rewrite_Group, len(w.Rewrites))
	for i, each := range w.Rewrites {
		result, err := DecodeResult(each.Result)
		if err != nil {
			return nil, err
		}
		g, places := newGroup(result), &loadedPlaces{result: result, from: with.Snapshot.Table.Store}
		defer places.close()
		if g.mapping, err = g.newMapping(places); err != nil {
			return nil, err
		}
		g.number(each.FirstID)
		rewrites[i], swaps[i] = g.rewrite(), &pb.Transaction_Rewrite_Group{OldFragments: g.Fragments}
		for _, message := range each.Added {
			added := new(pb.Fragment)
			if err := proto.Unmarshal(message, added); err != nil {
				return nil, errs.New(errs.Invalid, "the task has a fragment that does not parse: %w", err)
			}
			swaps[i].NewFragments = append(swaps[i].NewFragments, added)
		}
	}
	draft := with.Snapshot.Trial()
	if _, err := draft.Rewrite(swaps); err != nil {
		return nil, err
	}
	v, err := catalog.OfDraft(ctx, draft)
	if err != nil {
		return nil, err
	}
	return with.Execute(ctx, v, rewrites, *w.Follow)
}

// segments lists what a task wrote itself, as far as removing it needs.
func (o *wireIndexOutput) segments() []index.Segment {
	switch {
	case o.Follow != nil:
		return []index.Segment{{UUID: o.Follow.UUID, DatasetVersion: o.ReadVersion}}
	case o.Step != nil && o.Step.Segment != nil:
		return []index.Segment{*o.Step.Segment}
	}
	return nil
}
