// Package writer has the types build and remap segments. It keeps their files across the attempts at a commit, and
// removes those that the commit leaves out.
package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Writer writes the segments of one call, and removes those that do not end up in the table.
type Writer struct {
	// Warn, which may be nil, is told of what the caller should know though the call succeeds.
	Warn func(message string)
	// Snapshot is the version that the call started from.
	Snapshot  *table.Snapshot
	Resources work.Resources
	// Delegate, unless it is nil, takes the remaps and merges that follow a rewrite, for other machines to do.
	Delegate *Delegate

	meter *work.Meter
	// mutex guards the rest, for builds that run side by side.
	mutex   sync.Mutex
	outputs []*indexfile.Output
	// small is the other files written.
	small []string
	// made keeps what one attempt at a commit wrote for the next.
	made   map[string]*newSegment
	warned map[string]bool
}

// New starts a call on a version. report may be nil.
func New(snapshot *table.Snapshot, resources work.Resources, report func(work.Progress)) *Writer {
	return &Writer{Snapshot: snapshot, Resources: resources, meter: work.NewMeter(report), made: map[string]*newSegment{}, warned: map[string]bool{}}
}

// PutFile writes a file that is the only one in its segment's folder.
func (w *Writer) PutFile(ctx context.Context, folder, name string, data []byte) error {
	w.small = append(w.small, folder+"/"+name)
	return w.Snapshot.Table.Store.PutNew(ctx, folder+"/"+name, data)
}

// WarnOnce says a thing once, however often a commit is tried.
func (w *Writer) WarnOnce(index, message string) {
	message = fmt.Sprintf("the index %q: %s", index, message)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.Warn != nil && !w.warned[message] {
		w.warned[message] = true
		w.Warn(message)
	}
}

// newSegment is a segment whose files have been written.
type newSegment struct {
	id     *pb.IndexMetadata_Id
	kind   *segment.Type
	output *indexfile.Output
	segment.Written
	covers *roaring.Bitmap
	// from is the version that a rebuilt segment read.
	from *catalog.View
}

// expectedRowBytes leaves an upload enough parts for a file with 2.5 times as many.
const expectedRowBytes = 128

// startSegment makes room for a segment. A nil id means a random one.
func (w *Writer) startSegment(v *catalog.View, kind *segment.Type, id *pb.IndexMetadata_Id, covers *roaring.Bitmap) (*newSegment, error) {
	if id == nil {
		random := uuid.New()
		id = &pb.IndexMetadata_Id{Uuid: random[:]}
	}
	version, err := v.FileVersion()
	output := &indexfile.Output{Folder: indexfile.Folder{Store: v.Table.Store, Path: table.SegmentPath(id)}, Version: version}
	output.ExpectedBytes = int64(v.RecordedRows(covers)) * expectedRowBytes
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.outputs = append(w.outputs, output)
	return &newSegment{id: id, kind: kind, output: output, covers: covers}, err
}

// writtenBefore returns what a previous attempt wrote under a key, if that has all the rows wanted now.
func (w *Writer) writtenBefore(key string, wanted *roaring.Bitmap) *newSegment {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if made := w.made[key]; made != nil && catalog.Contains(made.covers, wanted) {
		return made
	}
	return nil
}

func (w *Writer) remember(key string, made *newSegment) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.made[key] = made
}

// describe returns a copy of like that names the product's files, and covers the live fragments wanted.
func (p *newSegment) describe(like *pb.IndexMetadata, v *catalog.View, wanted *roaring.Bitmap) *pb.IndexMetadata {
	described := proto.CloneOf(like)
	described.Id, described.BaseId, described.Files, described.IndexVersion = p.id, nil, nil, &p.Version
	if described.Details == nil {
		described.Details = &pb.TypedMessage{TypeUrl: p.kind.URL}
	}
	described.Details.TypeUrl, described.Details.Value = cmp.Or(p.TypeURL, described.Details.TypeUrl), p.Details
	// Readers hide the rows of a fragment that has gone only if the segment names it.
	described.FragmentBitmap = table.EncodeBitmap(roaring.Or(wanted, roaring.AndNot(p.covers, v.Live)))
	for _, file := range p.output.Files() {
		described.Files = append(described.Files, &pb.IndexMetadata_File{Path: file.Name, Size: uint64(file.Size)})
	}
	return described
}

func (p *newSegment) bytes() (total int64) {
	for _, file := range p.output.Files() {
		total += file.Size
	}
	return total
}

// checkFiles guards against a cleanup, which may sweep away files that no version names yet.
func checkFiles(ctx context.Context, v *catalog.View, metadata *pb.IndexMetadata) error {
	folder := table.SegmentPath(metadata.Id)
	return v.Checks.Run(folder, func() error { return checkFolder(ctx, v.Table.Store, folder, metadata) })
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

// Finish removes what was written and committed does not name, and returns cause, the call's error.
func (w *Writer) Finish(ctx context.Context, committed *table.Snapshot, cause error) error {
	if errors.Is(cause, table.ErrOutcomeUnknown) || errors.Is(cause, ErrDelegated) {
		return cause
	}
	kept := map[string]bool{}
	if cause == nil && committed != nil {
		for _, metadata := range committed.Indexes.GetSegments() {
			kept[table.SegmentPath(metadata.Id)] = true
		}
	}
	ctx, from := context.WithoutCancel(ctx), w.Snapshot.Table.Store
	var failed error
	for _, output := range w.outputs {
		if !kept[output.Path] {
			failed = errors.Join(failed, output.Remove(ctx))
		}
	}
	for _, name := range w.small {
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

// Publish commits a change, and then calls Finish.
func (w *Writer) Publish(ctx context.Context, change table.Change) (*table.Snapshot, error) {
	committed, err := w.Snapshot.Table.Commit(ctx, change)
	return committed, w.Finish(ctx, committed, err)
}
