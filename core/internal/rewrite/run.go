package rewrite

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// CheckSchema refuses a schema that we cannot rewrite into a file format.
func CheckSchema(s *schema.Schema, version file.Version) error {
	leaves, err := batch.Leaves(s.Roots)
	for _, leaf := range leaves {
		if err == nil {
			err = version.Check(leaf)
		}
	}
	return err
}

// run is one rewrite.
type run struct {
	*Pool
	*Spec
	selection *scan.Selection
	// estimate goes by the rows of the sources, and sizes by those of the outputs.
	estimate, sizes *estimate
	// shuffled is nil if the rows keep their order.
	shuffled *shuffled
	progress progress
	// keptOpen has every source open, or is nil.
	keptOpen map[*Source]*scan.Fragment
}

// Run rewrites the live rows of a spec's sources, on all of the pool's threads. Calls may overlap.
// If it fails, it leaves no file behind.
func (p *Pool) Run(ctx context.Context, spec Spec) (outputs []Output, err error) {
	defer func() {
		if err != nil {
			outputs, err = nil, errors.Join(err, Remove(context.WithoutCancel(ctx), spec.Table, outputs))
		}
	}()
	defer errs.Recover(&err)
	if err := CheckSchema(spec.Schema, spec.Version); err != nil {
		return nil, err
	}
	r := &run{Pool: p, Spec: &spec}
	if r.selection, err = scan.Select(storedRoots(&spec)); err != nil {
		return nil, err
	}
	release, err := r.keepSourcesOpen(ctx)
	defer release()
	if err != nil {
		return nil, err
	}
	if r.estimate, err = r.estimateSizes(ctx); err != nil {
		return nil, err
	}
	if err := r.unifyNullability(ctx); err != nil {
		return nil, err
	}
	r.progress = progress{report: spec.Progress, leaves: uint64(len(r.selection.Leaves))}
	p.Blocks.Join()
	defer p.Blocks.Leave()
	if r.sizes = r.estimate; spec.Shuffle != nil {
		scratch := extsort.NewScratch(p.Blocks, spec.Shuffle.MemoryBytes)
		defer scratch.Close()
		picked, release, err := r.findPicked(ctx)
		defer release()
		if err == nil {
			err = r.scatter(ctx, scratch, picked)
		}
		if err != nil {
			return nil, err
		}
	}
	for from := 0; from < r.sizes.rows(); {
		output, err := r.writeWithinLimit(ctx, from, r.sizes.evenShare(from, spec.TargetRows, spec.TargetBytes))
		if err != nil {
			return outputs, err
		}
		outputs = append(outputs, output)
		from += int(output.Rows)
	}
	if spec.Verify {
		return outputs, r.verify(ctx, outputs)
	}
	return outputs, nil
}

// storedRoots lists the top-level fields that get columns. Format 2.0 cannot store a null struct,
// so one that was added to the table and never filled stays out of the new files too.
func storedRoots(spec *Spec) []*schema.Field {
	if spec.Version.Features().NullStructs {
		return spec.Schema.Roots
	}
	roots := slices.DeleteFunc(slices.Clone(spec.Schema.Roots), func(root *schema.Field) bool {
		if !root.IsStruct() {
			return false
		}
		selection, _ := scan.Select([]*schema.Field{root})
		return !slices.ContainsFunc(spec.Sources, func(source Source) bool {
			return slices.ContainsFunc(source.Files, func(data SourceFile) bool { return selection.Needs(&data) })
		})
	})
	if len(roots) == 0 {
		return spec.Schema.Roots
	}
	return roots
}

// unifyNullability finds the leaves whose pages must all be nullable, because those of some source are.
func (r *run) unifyNullability(ctx context.Context) error {
	leaves := slices.DeleteFunc(slices.Clone(r.selection.Leaves), func(leaf *batch.Leaf) bool { return !r.Version.NeedsUniformNulls(leaf) })
	if len(leaves) == 0 {
		return nil
	}
	nullable := make([]atomic.Bool, len(leaves))
	err := r.each(ctx, len(r.Sources), func(source int) error {
		return r.withMetadata(ctx, &r.Sources[source], func(fragment *scan.Fragment) error {
			for i, leaf := range leaves {
				column, err := fragment.Column(leaf)
				if err != nil {
					return err
				}
				if !column.SelfContained() || column.Stored.MayNeedNulls(leaf) {
					nullable[i].Store(true)
				}
			}
			return nil
		})
	})
	for i, leaf := range leaves {
		leaf.AlwaysNullable = nullable[i].Load()
	}
	return err
}
