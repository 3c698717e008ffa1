package rewrite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"path"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// maxPackBytes is the size at which stock Lance starts a new file of packed blobs.
const maxPackBytes = 1 << 30

// sidecarNaming is how a blob id becomes a file name. A copy is named as its source was,
// so that the Lance which wrote the table finds it.
type sidecarNaming uint8

const (
	reversedBinary sidecarNaming = iota
	hexadecimal
)

func (n sidecarNaming) path(folder string, id uint32) string {
	if n == hexadecimal {
		return fmt.Sprintf("%s/%08x.blob", folder, id)
	}
	return fmt.Sprintf("%s/%032b.blob", folder, bits.Reverse32(id))
}

func openSidecar(ctx context.Context, from store.Store, folder string, id uint32) (store.Reader, sidecarNaming, error) {
	reader, err := from.Open(ctx, reversedBinary.path(folder, id))
	if errors.Is(err, fs.ErrNotExist) {
		if older, olderErr := from.Open(ctx, hexadecimal.path(folder, id)); olderErr == nil {
			return older, hexadecimal, nil
		}
	}
	return reader, reversedBinary, err
}

func removeSidecars(ctx context.Context, table store.Store, folder string) error {
	found, err := table.List(ctx, folder)
	for _, info := range found {
		err = errors.Join(err, table.Delete(ctx, path.Join(folder, info.Name)))
	}
	return errors.Join(err, table.Delete(ctx, folder))
}

type sidecar struct {
	*file.Sink
	id uint32
}

// sidecars is the blob files of one output.
type sidecars struct {
	ctx    context.Context
	table  store.Store
	folder string
	blocks *budget.Blocks

	mu      sync.Mutex
	all     []*sidecar
	packs   []*sidecar
	filling [hexadecimal + 1]*sidecar
	started bool
}

// reserve finds room for a payload: in a pack, which is committed with the output,
// or in a file of its own, which the caller commits.
func (s *sidecars) reserve(size int64, packed bool, naming sidecarNaming) (*sidecar, *file.Range, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pack := s.filling[naming]; packed && pack != nil && pack.Size()+size <= maxPackBytes {
		return pack, pack.Reserve(size), nil
	}
	s.started = true
	created := &sidecar{id: uint32(len(s.all) + 1)}
	var err error
	if created.Sink, err = file.NewSink(s.ctx, s.table, naming.path(s.folder, created.id), size, s.blocks); err != nil {
		return nil, nil, err
	}
	s.all = append(s.all, created)
	if packed {
		s.packs, s.filling[naming] = append(s.packs, created), created
	}
	return created, created.Reserve(size), nil
}

func (s *sidecars) commit() (bytes int64, err error) {
	for _, pack := range s.packs {
		if err := pack.Commit(); err != nil {
			return 0, err
		}
	}
	for _, each := range s.all {
		// Even an empty sidecar must show, or it would not be removed with its output.
		bytes += max(1, each.Size())
	}
	return bytes, nil
}

func (s *sidecars) abort() error {
	for _, each := range s.all {
		each.Abort()
	}
	if !s.started {
		return nil
	}
	return removeSidecars(context.WithoutCancel(s.ctx), s.table, s.folder)
}
