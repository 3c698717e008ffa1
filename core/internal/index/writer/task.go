package writer

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Task is a remap or a merge, as it travels to the machine that does it.
type Task struct {
	// Segments has the uuids of those that are read, and Fragments what the new one covers.
	Segments  []string `json:"segments"`
	Fragments []uint32 `json:"fragments"`
	IsMerge   bool     `json:"merge,omitempty"`
	// Range asks for a part of a remap. Ranges has the uuids of all its parts, and asks that they be joined.
	Range  segment.Range `json:"range,omitzero"`
	Ranges []string      `json:"ranges,omitempty"`
}

// Output is the files that a task wrote.
type Output struct {
	UUID    string               `json:"uuid"`
	Files   []indexfile.FileSize `json:"files"`
	TypeURL string               `json:"type_url,omitempty"`
	Details []byte               `json:"details,omitempty"`
	Version int32                `json:"index_version"`
}

// ParseID reads a segment's uuid.
func ParseID(text string) (*pb.IndexMetadata_Id, error) {
	id, err := uuid.Parse(text)
	if err != nil {
		return nil, errs.New(errs.Invalid, "%q is not a segment's uuid: %w", text, err)
	}
	return &pb.IndexMetadata_Id{Uuid: id[:]}, nil
}

// check refuses an output whose removal would take other files than its own.
func (o *Output) check(v *catalog.View) (*pb.IndexMetadata_Id, error) {
	id, err := ParseID(o.UUID)
	if err == nil && (v.WithID(id) != nil || slices.ContainsFunc(o.Files, func(f indexfile.FileSize) bool { return !store.IsKey(f.Name) })) {
		err = errs.New(errs.Invalid, "the segment %s is in the table already, or names a file outside its folder", o.UUID)
	}
	return id, err
}

// Execute does a task in the view of a draft that has some rewrites. If it fails, it leaves no file.
func (w *Writer) Execute(ctx context.Context, v *catalog.View, rewrites []catalog.Rewrite, task Task) (*Output, error) {
	made, err := w.execute(ctx, v, rewrites, task)
	if err != nil {
		return nil, w.Finish(ctx, nil, err)
	}
	return &Output{table.SegmentID(made.id), made.output.Files(), made.TypeURL, made.Details, made.Version}, nil
}

func (w *Writer) execute(ctx context.Context, v *catalog.View, rewrites []catalog.Rewrite, task Task) (_ *newSegment, err error) {
	entries, err := Find(v, task.Segments)
	if err != nil {
		return nil, err
	} else if len(entries) == 0 {
		return nil, errs.New(errs.Invalid, "the task names no segment")
	}
	wanted := roaring.BitmapOf(task.Fragments...)
	if task.IsMerge {
		r, err := RecipeOf(ctx, v, Largest(v.Base, entries), false)
		if err != nil {
			return nil, err
		}
		if r.MergeInputs, err = w.MergeInputs(v, entries, v.Base, rewrites); err != nil {
			return nil, err
		}
		return w.write(ctx, v, r, nil, wanted)
	}
	r := &Remap{Entry: entries[0], Wanted: wanted, part: task.Range}
	if err := task.checkRemap(r.Type); err != nil {
		return nil, err
	}
	for _, each := range task.Ranges {
		id, err := ParseID(each)
		if err != nil {
			return nil, err
		}
		r.ranges = append(r.ranges, indexfile.Folder{Store: v.Table.Store, Path: table.SegmentPath(id)})
	}
	if r.made, err = w.startSegment(v, r.Type, nil, wanted); err != nil {
		return nil, err
	}
	return r.made, (&remapper{w, v, rewrites}).writeRemaps(ctx, []*Remap{r})
}

func (t Task) checkRemap(kind *segment.Type) error {
	isDivided := t.Range.IsPart() || t.Ranges != nil
	if kind == nil || kind.Remap == nil || isDivided && kind.JoinRanges == nil ||
		t.Range.Count > mostRanges || t.Range.Index < 0 || t.Range.Index >= max(1, t.Range.Count) {
		return errs.New(errs.Invalid, "the segment %s cannot be remapped as the task asks", t.Segments[0])
	}
	return nil
}

// Find returns the segments of a view that have some uuids.
func Find(v *catalog.View, uuids []string) (entries []*catalog.Entry, _ error) {
	for _, text := range uuids {
		id, err := ParseID(text)
		if err != nil {
			return nil, err
		} else if v.WithID(id) == nil {
			return nil, errs.New(errs.Invalid, "the work was planned for another table: version %d of %s has no segment %s", v.Version(), v.Table.URI, text)
		}
		entries = append(entries, v.WithID(id))
	}
	return entries, nil
}
