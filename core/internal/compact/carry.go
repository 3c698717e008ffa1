package compact

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// output is a new fragment that has its id.
type output struct {
	// Fragment has no deletion file.
	*pb.Fragment
	// deleted is the rows that other writers removed from its sources after planning.
	deleted *roaring.Bitmap
	// recorded is the fragment with the deletion file last written for it, which holds written. Both may be nil.
	recorded *pb.Fragment
	written  *roaring.Bitmap
}

// number gives the group's outputs their ids, and returns the next.
func (g *group) number(nextID uint64) uint64 {
	g.outputs = nil
	for _, fragment := range g.NewFragments {
		numbered := proto.CloneOf(fragment)
		numbered.Id, nextID = nextID, nextID+1
		g.outputs = append(g.outputs, &output{Fragment: numbered})
	}
	return nextID
}

// carryDeletions finds in the outputs the rows that have been deleted from the sources since planning.
func (g *group) carryDeletions(ctx context.Context) error {
	outputs := make([]*roaring.Bitmap, len(g.outputs))
	for i, each := range g.outputs {
		each.deleted = roaring.New()
		outputs[i] = each.deleted
	}
	for i, planned := range g.Fragments {
		deleted := roaring.New()
		if g.current[i] == nil {
			deleted.AddRange(0, planned.PhysicalRows)
		} else if sameDeletions(planned, g.current[i]) {
			continue
		} else if g.deletedNow[i] != nil {
			deleted = g.deletedNow[i]
		}
		if err := g.mapping.MapOffsets(ctx, i, deleted, outputs); err != nil {
			return err
		}
	}
	return nil
}

// isEmptied says that the output has no live row left, and so stays out of the table.
func (o *output) isEmptied() bool { return o.deleted.GetCardinality() == o.PhysicalRows }

// withDeletions returns the output as a version is to have it. It writes a deletion file unless the last one still serves.
func (o *output) withDeletions(ctx context.Context, draft *table.Draft, files *deletionFiles) (*pb.Fragment, error) {
	if o.deleted.IsEmpty() {
		return o.Fragment, nil
	}
	if o.written != nil && o.written.Equals(o.deleted) {
		if o.recorded.DeletionFile.Inline != nil {
			return o.recorded, nil
		}
		path := table.DeletionPath(o.recorded)
		err := draft.Checks.Run(path, func() error {
			_, err := draft.Table.Store.Stat(ctx, path)
			return err
		})
		if !errors.Is(err, fs.ErrNotExist) {
			return o.recorded, err
		}
	}
	fragment := proto.CloneOf(o.Fragment)
	entry, contents, err := draft.NewDeletions(o.deleted)
	if fragment.DeletionFile = entry; contents != nil && err == nil {
		err = files.put(ctx, draft.Table.Store, table.DeletionPath(fragment), contents)
	}
	if err != nil {
		return nil, err
	}
	o.recorded, o.written = fragment, o.deleted
	return fragment, nil
}

// deletionFiles are those that the attempts at one commit wrote.
type deletionFiles struct {
	mutex sync.Mutex
	paths map[string]bool
}

func (d *deletionFiles) put(ctx context.Context, to store.Store, path string, data []byte) error {
	d.mutex.Lock()
	d.paths[path] = true
	d.mutex.Unlock()
	// Under a random name, a file that exists can only be from our own put.
	if err := to.PutNew(ctx, path, data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// removeBut removes the files that some fragments do not name.
func (d *deletionFiles) removeBut(ctx context.Context, from store.Store, committed []*pb.Fragment) error {
	for _, fragment := range committed {
		if fragment.DeletionFile != nil {
			delete(d.paths, table.DeletionPath(fragment))
		}
	}
	paths := slices.Collect(maps.Keys(d.paths))
	return work.InParallel(ctx, len(paths), work.SmallReads, func(ctx context.Context, i int) error { return from.Delete(ctx, paths[i]) })
}
