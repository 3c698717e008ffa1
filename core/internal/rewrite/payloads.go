package rewrite

import (
	"context"
	"errors"
	"io"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// ErrExternalBlob says that a blob's payload is not the table's.
var ErrExternalBlob = errors.New("the blob is external")

// Payloads finds the blobs of one column of one fragment. The caller closes it.
type Payloads struct {
	Column *scan.Column
	// Root gives the storage at a base path. Only managed blobs need it.
	Root func(baseID *uint32) (store.Store, error)

	// The sidecar that was read last stays open, since neighbours share a pack. A managed one goes by its name.
	sidecar   store.Reader
	sidecarID uint32
	managed   string
	naming    sidecarNaming
}

// Close releases the open sidecar.
func (p *Payloads) Close() {
	if p.sidecar != nil {
		_ = p.sidecar.Close()
		p.sidecar, p.managed = nil, ""
	}
}

// splitBlob returns a description's kind, and the part of it that has the payload's position and size.
func splitBlob(leaf *batch.Leaf, description []byte) (kind byte, where []byte) {
	if leaf.Blob == batch.LegacyBlob {
		return inlineBlob, description
	}
	return description[0], description[positionAt:idAt]
}

// Open returns the payload that a description names, which is good until the next call.
func (p *Payloads) Open(ctx context.Context, description []byte) (*io.SectionReader, error) {
	data := p.Column.Stored.File
	kind, where := splitBlob(p.Column.Leaf, description)
	position, size := le.Uint64(where), le.Uint64(where[8:])
	switch kind {
	case inlineBlob:
		if size == 0 {
			position = 0
		}
		return section(data, data.Name, data.Size, position, size)
	case externalBlob:
		return nil, ErrExternalBlob
	case packedBlob, dedicatedBlob:
		name, err := p.openSidecar(ctx, le.Uint32(description[idAt:]))
		if err != nil {
			return nil, err
		}
		return section(p.sidecar, name, p.sidecar.Size(), position, size)
	case managedBlob, managedBlobWithBase:
		if err := p.openManaged(ctx, description); err != nil {
			return nil, err
		}
		return section(p.sidecar, p.managed, p.sidecar.Size(), position, size)
	}
	return nil, errs.New(errs.Unsupported, "%s: a blob of kind %d is not supported", data.Name, kind)
}

func section(from io.ReaderAt, name string, fileSize int64, position, size uint64) (*io.SectionReader, error) {
	if position > uint64(fileSize) || size > uint64(fileSize)-position {
		return nil, errs.New(errs.Corrupt, "%s: corrupt file: a blob of %d bytes at %d lies beyond its end", name, size, position)
	}
	return io.NewSectionReader(from, int64(position), int64(size)), nil
}

func (p *Payloads) openManaged(ctx context.Context, description []byte) error {
	base, path := p.Column.Holder.BaseID, string(description[uriAt:])
	if description[0] == managedBlobWithBase {
		base = new(le.Uint32(description[idAt:]))
	}
	root, err := p.Root(base)
	if err != nil || root.Location(path) == p.managed {
		return err
	}
	p.Close()
	if p.sidecar, err = root.Open(ctx, path); err == nil {
		p.managed = root.Location(path)
	}
	return err
}

func (p *Payloads) openSidecar(ctx context.Context, id uint32) (name string, err error) {
	holder := p.Column.Holder
	if p.sidecar == nil || p.managed != "" || p.sidecarID != id {
		p.Close()
		p.sidecarID = id
		if p.sidecar, p.naming, err = openSidecar(ctx, holder.Store, SidecarFolder(holder.Path), id); err != nil {
			return "", err
		}
	}
	return holder.Store.Location(p.naming.path(SidecarFolder(holder.Path), id)), nil
}
