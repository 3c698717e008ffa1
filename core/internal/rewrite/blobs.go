package rewrite

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// The kinds of a version 2 blob.
const (
	inlineBlob = iota
	packedBlob
	dedicatedBlob
	externalBlob
	// A managed blob is a range of an object that outlives data files. Its path is under the base of its data file,
	// or under the base that its id names.
	managedBlob
	managedBlobWithBase
)

// Where a version 2 description has its parts; its kind is byte 0.
const (
	positionAt = 1
	idAt       = 17
	uriAt      = 25
)

var le = binary.LittleEndian

// isReference reports a kind of blob whose payload stays where it is when its row moves.
func isReference(kind byte) bool {
	return kind == externalBlob || kind == managedBlob || kind == managedBlobWithBase
}

// withBase changes a reference, read from some file, so that it means the same in a file under the table's root.
func withBase(description []byte, holder *SourceFile) []byte {
	if description[0] == managedBlob && holder.BaseID != nil {
		description[0] = managedBlobWithBase
		le.PutUint32(description[idAt:], *holder.BaseID)
	}
	return description
}

// blobMover copies the payloads that a batch describes, and points the descriptions at the copies.
type blobMover struct {
	*output
	batch *batch.Batch
	// level and slot are the first in the batch that are still to do.
	level, slot int
	source      Payloads
}

// stash copies the payloads that a batch of one column describes into some scratch, and points the descriptions there.
// A blob's id becomes the naming of its sidecar.
func stash(ctx context.Context, b *batch.Batch, column *scan.Column, into *extsort.Scratch) error {
	source, buffer := Payloads{Column: column}, make([]byte, verifyBytes)
	defer source.Close()
	b.Flatten()
	return b.EachValue(func(_ int, description []byte) error {
		kind, where := splitBlob(b.Leaf, description)
		if isReference(kind) {
			withBase(description, column.Holder)
			return nil
		} else if kind == inlineBlob && le.Uint64(where[8:]) == 0 {
			return nil
		}
		payload, err := source.Open(ctx, description)
		if err != nil {
			return err
		}
		position, err := into.Reserve(int(payload.Size()))
		if err == nil {
			_, err = io.CopyBuffer(io.NewOffsetWriter(into, position), payload, buffer)
		}
		if le.PutUint64(where, uint64(position)); kind != inlineBlob {
			le.PutUint32(description[idAt:], uint32(source.naming))
		}
		return cmp.Or(err, ctx.Err())
	})
}

func (m *blobMover) switchTo(source *scan.Column) {
	m.source.Close()
	m.source.Column = source
}

func (m *blobMover) moveNew(ctx context.Context) error {
	b, leaf := m.batch, m.batch.Leaf
	if leaf.Blob == batch.NoBlob {
		return nil
	}
	for ; m.level < b.Levels(); m.level++ {
		var def uint16
		if len(b.Def) > 0 {
			def = b.Def[m.level]
		}
		var err error
		if def == 0 && leaf.Blob == batch.LegacyBlob {
			err = m.moveInline(ctx, b.At(&leaf.Shape, m.slot))
		} else if def == 0 {
			err = m.move(ctx, b.At(&leaf.Shape, m.slot))
		}
		if err != nil {
			return err
		}
		if def <= leaf.VisibleDef {
			m.slot++
		}
	}
	return nil
}

// origin is a file that holds payloads.
type origin struct {
	io.ReaderAt
	name   string
	size   int64
	naming sidecarNaming
}

func (m *blobMover) originOf(ctx context.Context, kind byte, id uint32) (origin, error) {
	switch {
	case m.shuffled != nil:
		return origin{m.shuffled.scratch, "a temporary file", math.MaxInt64, sidecarNaming(id)}, nil
	case kind == inlineBlob:
		data := m.source.Column.Stored.File
		return origin{ReaderAt: data, name: data.Name, size: data.Size}, nil
	}
	name, err := m.source.openSidecar(ctx, id)
	if err != nil {
		return origin{}, err
	}
	return origin{m.source.sidecar, name, m.source.sidecar.Size(), m.source.naming}, nil
}

// copyPayload takes a position and a size, and sets the position to that of the copy.
func (from origin) copyPayload(where []byte, reserve func(int64) (*file.Range, error)) error {
	position, size := le.Uint64(where), le.Uint64(where[8:])
	if _, err := section(from, from.name, from.size, position, size); err != nil {
		return err
	}
	out, err := reserve(int64(size))
	if err != nil {
		return err
	}
	le.PutUint64(where, uint64(out.Position))
	return out.Copy(from.ReaderAt, int64(position), int64(size))
}

func (m *blobMover) moveInline(ctx context.Context, where []byte) error {
	// Only whether an empty blob's position is zero has a meaning.
	if le.Uint64(where[8:]) == 0 {
		le.PutUint64(where, min(le.Uint64(where), 64))
		return nil
	}
	from, err := m.originOf(ctx, inlineBlob, 0)
	if err != nil {
		return err
	}
	return from.copyPayload(where, func(size int64) (*file.Range, error) { return m.Reserve(size), nil })
}

func (m *blobMover) move(ctx context.Context, description []byte) error {
	kind := description[0]
	switch kind {
	case inlineBlob:
		return m.moveInline(ctx, description[positionAt:])
	case externalBlob, managedBlob, managedBlobWithBase:
		if m.shuffled == nil {
			withBase(description, m.source.Column.Holder)
		}
		return nil
	case packedBlob, dedicatedBlob:
	default:
		return errs.New(errs.Unsupported, "%s: a blob of kind %d is not supported", m.source.Column.Stored.File.Name, kind)
	}
	from, err := m.originOf(ctx, kind, le.Uint32(description[idAt:]))
	if err != nil {
		return err
	}
	var target *sidecar
	err = from.copyPayload(description[positionAt:], func(size int64) (out *file.Range, err error) {
		target, out, err = m.sidecars.reserve(size, kind == packedBlob, from.naming)
		return out, err
	})
	if err != nil {
		return err
	}
	le.PutUint32(description[idAt:], target.id)
	if kind == dedicatedBlob {
		return target.Commit()
	}
	return nil
}
