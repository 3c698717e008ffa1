package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Job is one call that may write segments. It removes those that do not end up in the table.
type Job struct {
	// Warn, which may be nil, is told of what the caller should know though the job succeeds.
	Warn func(message string)

	snapshot  *table.Snapshot
	resources work.Resources
	meter     *work.Meter

	outputs []*indexfile.Output
	// small is the other files written.
	small []string
	// made keeps what one attempt at a commit wrote for the next.
	made map[string]*product
	// moves is the rewrites since some new segments were built.
	moves []move
	// obstacles, mergeable and named keep, by the segments' uuids, answers that take reads.
	obstacles map[string]string
	mergeable map[string]bool
	named     map[string]*roaring64.Bitmap
	warned    map[string]bool
}

// NewJob starts a job on a version. report may be nil.
func NewJob(snapshot *table.Snapshot, resources work.Resources, report func(work.Progress)) *Job {
	return &Job{
		snapshot: snapshot, resources: resources, meter: work.NewMeter(report),
		made: map[string]*product{}, obstacles: map[string]string{}, mergeable: map[string]bool{},
		named: map[string]*roaring64.Bitmap{}, warned: map[string]bool{},
	}
}

// warn says a thing once, however often a commit is tried.
func (j *Job) warn(index, message string) {
	message = fmt.Sprintf("the index %q: %s", index, message)
	if j.Warn != nil && !j.warned[message] {
		j.warned[message] = true
		j.Warn(message)
	}
}

// product is a segment that the job wrote.
type product struct {
	id     *pb.IndexMetadata_Id
	kind   *segment.Type
	output *indexfile.Output
	segment.Written
	covers *roaring.Bitmap
	// from is the version that a rebuilt segment read.
	from *view
}

// newProduct makes room for a segment. A nil id means a random one.
func (j *Job) newProduct(v *view, kind *segment.Type, id *pb.IndexMetadata_Id, covers *roaring.Bitmap) (*product, error) {
	if id == nil {
		random := uuid.New()
		id = &pb.IndexMetadata_Id{Uuid: random[:]}
	}
	version, err := v.FileVersion()
	output := &indexfile.Output{Folder: indexfile.Folder{Store: v.Table.Store, Path: table.SegmentPath(id)}, Version: version}
	j.outputs = append(j.outputs, output)
	return &product{id: id, kind: kind, output: output, covers: covers}, err
}

// earlier returns what a previous attempt wrote under a key, if that has all the rows wanted now.
func (j *Job) earlier(key string, wanted *roaring.Bitmap) *product {
	if made := j.made[key]; made != nil && contains(made.covers, wanted) {
		return made
	}
	return nil
}

// describe returns a copy of like that names the product's files, and covers the live fragments wanted.
func (p *product) describe(like *pb.IndexMetadata, v *view, wanted *roaring.Bitmap) *pb.IndexMetadata {
	described := proto.CloneOf(like)
	described.Id, described.BaseId, described.Files, described.IndexVersion = p.id, nil, nil, &p.Version
	if described.Details == nil {
		described.Details = &pb.TypedMessage{TypeUrl: p.kind.URL}
	}
	described.Details.TypeUrl, described.Details.Value = cmp.Or(p.TypeURL, described.Details.TypeUrl), p.Details
	// Readers hide the rows of a fragment that has gone only if the segment names it.
	described.FragmentBitmap = table.EncodeBitmap(roaring.Or(wanted, roaring.AndNot(p.covers, v.live)))
	for _, file := range p.output.Files() {
		described.Files = append(described.Files, &pb.IndexMetadata_File{Path: file.Name, Size: uint64(file.Size)})
	}
	return described
}

func (p *product) bytes() (total int64) {
	for _, file := range p.output.Files() {
		total += file.Size
	}
	return total
}

// checkFiles guards against a cleanup, which may sweep away files that no version names yet.
func checkFiles(ctx context.Context, v *view, metadata *pb.IndexMetadata) error {
	folder := table.SegmentPath(metadata.Id)
	return v.checks.Run(folder, func() error { return checkFolder(ctx, v.Table.Store, folder, metadata) })
}

func checkFolder(ctx context.Context, from store.Store, folder string, metadata *pb.IndexMetadata) error {
	listed, err := from.List(ctx, folder)
	if err != nil {
		return err
	}
	if len(listed) == 0 {
		return table.Retryable("the files of the segment %s are missing", from.Location(folder))
	}
	for _, file := range metadata.Files {
		whole := func(info store.Info) bool { return info.Name == file.Path && uint64(info.Size) == file.Size }
		if !slices.ContainsFunc(listed, whole) {
			return table.Retryable("the index file %q in %s is missing or incomplete", file.Path, from.Location(folder))
		}
	}
	return nil
}

// Finish removes what the job wrote and committed does not name, and returns cause, the job's error.
func (j *Job) Finish(ctx context.Context, committed *table.Snapshot, cause error) error {
	if errors.Is(cause, table.ErrOutcomeUnknown) {
		return cause
	}
	kept := map[string]bool{}
	if cause == nil && committed != nil {
		for _, metadata := range committed.Indexes.GetSegments() {
			kept[table.SegmentPath(metadata.Id)] = true
		}
	}
	ctx, from := context.WithoutCancel(ctx), j.snapshot.Table.Store
	var failed error
	for _, output := range j.outputs {
		if !kept[output.Path] {
			failed = errors.Join(failed, output.Remove(ctx))
		}
	}
	for _, name := range j.small {
		if !kept[path.Dir(name)] {
			failed = errors.Join(failed, from.Delete(ctx, name), from.Delete(ctx, path.Dir(name)))
		}
	}
	// After a commit, a leftover is only work for a cleanup.
	if cause == nil || failed == nil {
		return cause
	}
	return errs.New(errs.KindOf(cause), "%w; some new index files could not be removed: %w", cause, failed)
}

// commit runs a change, and finishes the job.
func (j *Job) commit(ctx context.Context, change table.Change) (*table.Snapshot, error) {
	committed, err := j.snapshot.Table.Commit(ctx, change)
	return committed, j.Finish(ctx, committed, err)
}
