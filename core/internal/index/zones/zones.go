// Package zones is what ZONEMAP and BLOOMFILTER segments share. Each is one file with a row for every zone,
// which is some consecutive live rows of one fragment, and with the set of null rows in a global buffer.
package zones

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	nullsKey = "null_bitmap"
	// nullsBuffer is the value of nullsKey: the first global buffer after the header.
	nullsBuffer = "1"
)

// Bounds are the columns that place a zone. Its length spans the deleted rows between its live ones.
var Bounds = []indexfile.Column{
	{Name: "fragment_id", Type: "uint64"}, {Name: "zone_start", Type: "uint64"}, {Name: "zone_length", Type: "uint64"},
}

// Summary describes the values of one zone after another.
type Summary interface {
	// Add takes rows [from, to) of a flat batch, none of them null.
	Add(values *batch.Batch, from, to int)
	// Finish appends the zone to the leaves that are not Bounds, and begins the next.
	Finish(leaves []*batch.Batch, nulls uint32)
}

// Plan is how to make zones.
type Plan struct {
	// ZoneRows is the rows of a full zone: live ones, unless Aligned.
	ZoneRows int
	// Aligned counts deleted rows too, so that every zone starts at a multiple of ZoneRows.
	Aligned    bool
	NewSummary func() Summary
}

// Layout is the file of one index type.
type Layout struct {
	// Name is for messages.
	Name, File string
	// Version is the index version of this layout.
	Version int32
	// Columns include Bounds.
	Columns []indexfile.Column
	// Keys are those of the type's own metadata.
	Keys []string
}

const earlyZoneRowsKey = "zonemap_size"

// Open opens a segment's file for a remap, or refuses it. The caller closes it.
func (l Layout) Open(ctx context.Context, s *segment.Segment) (*indexfile.File, error) {
	if s.Version != l.Version {
		return nil, errs.New(errs.Unsupported, "%s version %d is not supported", l.Name, s.Version)
	}
	if s.Field == nil {
		return nil, errs.New(errs.Unsupported, "the zones of a %s index cannot be rebuilt without its column", l.Name)
	}
	if err := s.CheckFiles(ctx, func(name string) bool { return name == l.File }); err != nil {
		return nil, err
	}
	old, err := s.Open(ctx, l.File)
	if err != nil {
		return nil, err
	}
	if _, isEarly := old.Schema.Metadata[earlyZoneRowsKey]; isEarly {
		old.Close()
		return nil, segment.Outdated("it is from before Lance 0.36")
	}
	buffers := 0
	if string(old.Schema.Metadata[nullsKey]) == nullsBuffer {
		buffers, l.Keys = 1, append(slices.Clone(l.Keys), nullsKey)
	}
	if err := old.CheckContents(l.Columns, buffers, l.Keys...); err != nil {
		old.Close()
		return nil, err
	}
	return old, nil
}

// CanDefer returns that of a type whose file has the given name.
func CanDefer(name string) func(context.Context, *segment.Segment, segment.Readers) (bool, error) {
	return func(ctx context.Context, s *segment.Segment, readers segment.Readers) (bool, error) {
		// Earlier releases miss rows in zones that have moved.
		if readers.Oldest < release.V14 {
			return false, nil
		}
		f, err := s.Open(ctx, name)
		if err != nil {
			return false, err
		}
		defer f.Close()
		// Lance 8 and earlier list no nulls.
		_, listsNulls := f.Schema.Metadata[nullsKey]
		return listsNulls, nil
	}
}

// Build writes a new segment. It adds to metadata.
func (l Layout) Build(ctx context.Context, job *segment.Build, plan Plan, metadata map[string][]byte) error {
	leaves, err := indexfile.Leaves(l.Columns...)
	if err != nil {
		return err
	}
	out := &output{}
	if out.Writer, err = job.To.Create(ctx, l.File, job.To.Version, leaves, 0); err != nil {
		return err
	}
	metadata[nullsKey] = []byte(nullsBuffer)
	inputs, rest, err := job.ChooseInputsInPlace(func(s *segment.Segment) (bool, error) { return l.isLike(ctx, s, leaves, metadata) })
	if err != nil {
		return err
	}
	for _, input := range inputs {
		if err := l.keepInput(ctx, job, input, out); err != nil {
			return err
		}
	}
	job.Stages.Begin("train_zones", work.Rows, 0)
	rows := *job.Rows
	rows.Fragments = rest
	if err := out.addFragments(ctx, job.Budget, &rows, plan); err != nil {
		return err
	}
	job.Stages.Begin("write_"+strings.ToLower(l.Name)+"_index", work.Files, 1)
	return out.finish(metadata)
}

// isLike says whether a segment's file has some leaves and metadata, so that its zones can stand in a file of those.
func (l Layout) isLike(ctx context.Context, s *segment.Segment, leaves []*batch.Leaf, metadata map[string][]byte) (bool, error) {
	old, err := l.Open(ctx, s)
	if err != nil {
		return false, err
	}
	defer old.Close()
	sameField := func(a, b *schema.Field) bool { return a.LogicalType == b.LogicalType }
	sameLeaf := func(a, b *batch.Leaf) bool { return slices.EqualFunc(a.Path, b.Path, sameField) }
	return maps.EqualFunc(old.Schema.Metadata, metadata, bytes.Equal) && slices.EqualFunc(old.Leaves, leaves, sameLeaf), nil
}

func (l Layout) keepInput(ctx context.Context, job *segment.Build, input *segment.MergeInput, out *output) error {
	old, err := input.Open(ctx, l.File)
	if err != nil {
		return err
	}
	defer old.Close()
	return out.keep(ctx, job.Budget, old, input.InPlace.Contains)
}

// Remap keeps the zones of untouched fragments, and makes zones for the job's new ones.
func (l Layout) Remap(ctx context.Context, job *segment.Remap, old *indexfile.File, plan Plan) (err error) {
	out := &output{}
	if out.Writer, err = job.To.Create(ctx, l.File, old.Version, old.Leaves, 0); err != nil {
		return err
	}
	rebuilt := map[uint32]bool{}
	if job.NewRows != nil {
		for _, fragment := range job.NewRows.Fragments {
			rebuilt[fragment.ID] = true
		}
	}
	keeps := func(fragment uint32) bool { return job.Addresses.Untouched(fragment) && !rebuilt[fragment] }
	if err := out.keep(ctx, job.Budget, old, keeps); err != nil {
		return err
	}
	if job.NewRows != nil {
		if err := out.addFragments(ctx, job.Budget, job.NewRows, plan); err != nil {
			return err
		}
	}
	return out.finish(old.Schema.Metadata)
}

// output is the file being written.
type output struct {
	*file.Writer
	zones int
	nulls rowset.Writer
}

func (o *output) finish(metadata map[string][]byte) error {
	if _, listed := metadata[nullsKey]; listed {
		if _, err := o.AddGlobalBuffer(o.nulls.Finish(nil, rowset.Treemap)); err != nil {
			return err
		}
	}
	return o.Finish(uint64(o.zones), metadata)
}
