package index

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/inverted"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// What a build holds, besides its buffers, if no memory limit is given.
const (
	defaultSortBytes = 160 << 20
	// defaultModelBytes has room for a usual sample to train on, or for a large graph.
	defaultModelBytes = 320 << 20
)

// recipe is how to build a segment.
type recipe struct {
	name        string
	kind        *segment.Type
	variant     string
	field       *schema.Field
	parameters  []byte
	earlier     []segment.Earlier
	uncommitted bool
}

// write builds a segment over some live fragments of a view. A nil id means a random one.
func (j *Job) write(ctx context.Context, v *view, r recipe, id *pb.IndexMetadata_Id, fragments *roaring.Bitmap) (*product, error) {
	made, err := j.newProduct(v, id, fragments)
	if err != nil {
		return nil, err
	}
	job, err := r.request(ctx, v, fragments, j.resources)
	if err != nil {
		return nil, err
	}
	done := j.watch(job.Rows)
	job.To, made.output.Blocks = made.output, job.Budget.Blocks
	if made.Written, err = build(ctx, r.kind, job); err != nil {
		return nil, inIndex(r.name, err)
	}
	done(made.bytes())
	return made, nil
}

// watch makes the work on some rows a task of the job's progress, and returns the call that ends it.
func (j *Job) watch(rows *segment.Rows) (done func(bytesWritten int64)) {
	var live uint64
	for _, fragment := range rows.Fragments {
		live += fragment.Live
	}
	j.meter.Expect(live, 1)
	var read atomic.Uint64
	rows.Progress = func(more uint64) {
		// A type may read the rows more than once.
		total := read.Add(more)
		j.meter.Advance(min(total, live)-min(total-more, live), 0, 0)
	}
	return func(bytesWritten int64) { j.meter.Advance(live-min(read.Load(), live), bytesWritten, 1) }
}

// request asks for a segment over some live fragments of a view, without saying where it goes.
func (r recipe) request(ctx context.Context, v *view, fragments *roaring.Bitmap, resources work.Resources) (*segment.Build, error) {
	threads := resources.Threads()
	buffers, held := budget.DefaultLimit(threads), int64(defaultSortBytes)
	if limit := resources.MemoryLimit; limit > 0 {
		buffers = min(buffers, limit/2)
		held = limit - buffers
	} else if r.kind.Model != nil {
		held = defaultModelBytes
	}
	rows, err := v.rows(ctx, r.field, fragments)
	return &segment.Build{
		Budget: budget.New(threads, buffers), MemoryBytes: held, Rows: rows,
		Variant: r.variant, Parameters: r.parameters, Earlier: r.earlier, Uncommitted: r.uncommitted,
	}, err
}

// build recovers here, so that the job can still remove its files.
func build(ctx context.Context, kind *segment.Type, job *segment.Build) (_ segment.Written, err error) {
	defer errs.Recover(&err)
	return kind.Build(ctx, job)
}

// metadata starts the metadata of a segment that is built from a view.
func (r recipe) metadata(v *view) *pb.IndexMetadata {
	return &pb.IndexMetadata{
		Name: r.name, Fields: []int32{r.field.Id}, DatasetVersion: v.Version(), Details: &pb.TypedMessage{TypeUrl: r.kind.URL},
		CreatedAt: new(uint64(time.Now().UnixMilli())),
	}
}

// recipeOf says how to build another segment like one that exists, with the same model unless retrain is set.
// It fails with kind IndexType if we cannot.
func (v *view) recipeOf(ctx context.Context, like *entry, retrain bool) (recipe, error) {
	opened, err := v.open(like.IndexMetadata)
	r := recipe{name: like.Name, kind: like.kind, field: opened.Field}
	switch {
	case err != nil:
	case r.kind == nil || r.kind.Build == nil || like.Details == nil:
		return r, errs.New(errs.IndexType, "segments of type %s cannot be built", shortName(like.Details.GetTypeUrl()))
	case r.field == nil:
		return r, errs.New(errs.IndexType, "the index is not on exactly one of the table's columns")
	case r.kind.Model != nil && (retrain || like.covered.IsEmpty()):
		r.parameters, err = r.kind.Model.Untrained(ctx, opened)
	default:
		r.parameters, err = parametersOf(ctx, r.kind, opened)
	}
	if err == nil && r.kind.Variants != nil {
		r.variant, _, err = r.kind.Describe(ctx, opened)
	}
	if err == nil {
		err = r.checkField()
	}
	if err != nil && (errs.KindOf(err) == errs.Unsupported || errs.KindOf(err) == errs.ColumnType) {
		return r, errs.New(errs.IndexType, "%w", err)
	}
	return r, inIndex(like.Name, err)
}

func parametersOf(ctx context.Context, kind *segment.Type, s *segment.Segment) (parameters []byte, err error) {
	if kind.CheckRemap != nil {
		// This turns down versions and variants that a new segment would not be like.
		err = kind.CheckRemap(ctx, s)
	}
	if err == nil && kind.Parameters != nil {
		return kind.Parameters(ctx, s)
	}
	return nil, err
}

func (r recipe) checkField() error {
	err := r.kind.CheckField(r.field)
	if err != nil && errs.KindOf(err) == errs.Invalid {
		return errs.New(errs.ColumnType, "%w", err)
	}
	return err
}

// rebuild makes a segment like another, from the rows of some live fragments of a view. That can never be stale.
func (j *Job) rebuild(ctx context.Context, v *view, key string, like *entry, wanted *roaring.Bitmap) (*pb.IndexMetadata, error) {
	r, err := v.recipeOf(ctx, like, false)
	if err != nil {
		return nil, err
	}
	made := j.earlier(key, wanted)
	if made == nil || !made.from.changedIn(v, r.field, wanted).IsEmpty() {
		if made, err = j.write(ctx, v, r, nil, wanted); err != nil {
			return nil, err
		}
		made.from, j.made[key] = v, made
	}
	rebuilt := made.describe(r.metadata(v), v, wanted)
	return rebuilt, checkBuiltFiles(ctx, v, rebuilt, r.kind)
}

// checkBuiltFiles lets a segment that has not been trained have no files.
func checkBuiltFiles(ctx context.Context, v *view, metadata *pb.IndexMetadata, kind *segment.Type) error {
	if covered, err := table.StoredCoverage(metadata); err == nil && kind != nil && kind.Model != nil && len(metadata.Files) == 0 && covered.IsEmpty() {
		return nil
	}
	return checkFiles(ctx, v, metadata)
}

// changedIn returns those of some fragments in which a later view has other values for a field.
func (v *view) changedIn(later *view, field *schema.Field, fragments *roaring.Bitmap) *roaring.Bitmap {
	changed := roaring.New()
	for id := range roaring.Values(fragments) {
		if now := later.Fragment(uint64(id)); now != nil && !sameValues(field, v.Fragment(uint64(id)), now) {
			changed.Add(id)
		}
	}
	return changed
}

// NameFor returns the name that Create would give an index.
func (j *Job) NameFor(ctx context.Context, spec Spec) (string, error) {
	v, err := writableView(ctx, j.snapshot)
	if err != nil {
		return "", err
	}
	r, err := v.recipeFor(spec)
	return r.name, err
}

// Create builds an index over all rows of the job's version, and commits it.
func (j *Job) Create(ctx context.Context, spec Spec) (*table.Snapshot, error) {
	if spec.FragmentIDs != nil {
		return nil, errs.New(errs.Invalid, "fragment_ids is for distributed builds: make uncommitted segments with "+
			"create_index_uncommitted, and commit those")
	}
	replace := spec.replaces()
	built, err := j.buildSpec(ctx, spec, replace)
	if err != nil {
		return nil, j.Finish(ctx, nil, err)
	}
	change := addition{name: built.Name, parts: []*part{built}, mode: modeNew}
	if replace {
		change.mode = modeReplace
	}
	return j.add(ctx, j.snapshot.Version(), change)
}

// replaces says whether a whole index may take a name that is in use. As in stock, a vector index must be told to.
func (s Spec) replaces() bool {
	if s.Replace != nil {
		return *s.Replace
	}
	kind, _, _ := buildableType(s.IndexType)
	return kind == nil || kind.Model == nil
}

// Build writes a segment over some fragments of the job's version, and commits nothing.
func (j *Job) Build(ctx context.Context, spec Spec) (Segment, error) {
	if spec.FragmentIDs == nil {
		return Segment{}, errs.New(errs.Invalid, "an uncommitted segment requires fragment_ids")
	}
	built, err := j.buildSpec(ctx, spec, spec.Replace != nil && *spec.Replace)
	if err != nil {
		return Segment{}, j.Finish(ctx, nil, err)
	}
	return exportSegment(built.IndexMetadata, built.covered), nil
}

func (j *Job) buildSpec(ctx context.Context, spec Spec, replace bool) (*part, error) {
	v, err := writableView(ctx, j.snapshot)
	if err != nil {
		return nil, err
	}
	r, err := v.recipeFor(spec)
	if err == nil {
		err = checkName(r.name, r.field, v.named(r.name), replace)
	}
	if err != nil {
		return nil, err
	}
	fragments, err := v.fragmentsFor(spec)
	if err != nil {
		return nil, err
	}
	id, err := v.freeID(ctx, spec.UUID)
	if err != nil {
		return nil, err
	}
	r.uncommitted = spec.FragmentIDs != nil
	return j.buildPart(ctx, v, r, id, fragments)
}

func (j *Job) buildPart(ctx context.Context, v *view, r recipe, id *pb.IndexMetadata_Id, fragments *roaring.Bitmap) (*part, error) {
	made, err := j.write(ctx, v, r, id, fragments)
	if err != nil {
		return nil, err
	}
	return &part{&entry{made.describe(r.metadata(v), v, fragments), r.kind, fragments, fragments}, v}, nil
}

func writableView(ctx context.Context, snapshot *table.Snapshot) (*view, error) {
	if err := snapshot.CheckWritable(); err != nil {
		return nil, err
	}
	return newView(ctx, snapshot)
}

func (v *view) recipeFor(spec Spec) (r recipe, err error) {
	r = recipe{name: spec.Name, parameters: spec.Parameters}
	if string(r.parameters) == "null" {
		r.parameters = nil
	}
	if r.kind, r.variant, err = buildableType(spec.IndexType); err != nil {
		return r, err
	}
	if r.field, err = findColumn(v.schema, spec.Column); err != nil {
		return r, err
	}
	if r.name == "" {
		r.name = v.defaultName(r)
	}
	return r, r.checkField()
}

// defaultName is the first of <column>_idx, <column>_idx_2 and so on that no other type or column has.
func (v *view) defaultName(r recipe) string {
	base := pathThroughLists(r.field) + "_idx"
	if r.kind == &inverted.Type && inverted.ByElement(r.parameters) {
		base = pathThroughLists(r.field) + "_list_element_idx"
	}
	isOther := func(e *entry) bool { return e.kind != r.kind || !slices.Equal(e.Fields, []int32{r.field.Id}) }
	name := base
	for number := 2; slices.ContainsFunc(v.named(name), isOther); number++ {
		name = fmt.Sprintf("%s_%d", base, number)
	}
	return name
}

// checkName decides whether a field's segments may go under a name that has the given ones.
func checkName(name string, field *schema.Field, existing []*entry, mayExist bool) error {
	switch {
	case name == "" || !utf8.ValidString(name):
		return errs.New(errs.Invalid, "an index's name must be UTF-8 text and not empty, but is %q", name)
	case table.IsSystemIndex(name):
		return errs.New(errs.Invalid, "the index name %q is reserved", name)
	case slices.ContainsFunc(existing, func(e *entry) bool { return !slices.Equal(e.Fields, []int32{field.Id}) }):
		return errs.New(errs.Exists, "the index name %q already exists with different fields: choose another name", name)
	case len(existing) > 0 && !mayExist:
		return errs.New(errs.Exists, "the index name %q already exists: choose another name, or replace it", name)
	}
	return nil
}

func (v *view) fragmentsFor(spec Spec) (*roaring.Bitmap, error) {
	asked := roaring.BitmapOf(spec.FragmentIDs...)
	switch missing := roaring.AndNot(asked, v.live); {
	case !missing.IsEmpty():
		return nil, errs.New(errs.Invalid, "version %d has no fragment with id %d", v.Version(), missing.Minimum())
	case spec.Train != nil && !*spec.Train:
		return roaring.New(), nil
	case spec.FragmentIDs == nil:
		return v.live.Clone(), nil
	}
	return asked, nil
}

// freeID checks a uuid that the caller chose. It returns nil if there is none.
func (v *view) freeID(ctx context.Context, text string) (*pb.IndexMetadata_Id, error) {
	if text == "" {
		return nil, nil
	}
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	listed, err := v.Table.Store.List(ctx, table.SegmentPath(id))
	if len(listed) > 0 || v.withID(id) != nil {
		return nil, errs.New(errs.Exists, "a segment with the uuid %s already exists", text)
	}
	return id, err
}

func (v *view) withID(id *pb.IndexMetadata_Id) *entry {
	for _, e := range v.entries {
		if bytes.Equal(e.Id.GetUuid(), id.Uuid) {
			return e
		}
	}
	return nil
}
