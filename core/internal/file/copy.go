package file

import (
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Portable reports whether a column's pages mean the same in a file of the given version,
// and were written with the encodings that the leaf's field now asks for.
func (c *Column) Portable(leaf *Leaf, version Version) (bool, error) {
	if c.File.Version != version || leaf.Blob != NoBlob || !c.PagesHoldRows() || (leaf.Field.IsStruct() && !leaf.hasValues()) {
		return false, nil
	}
	written, err := c.File.hintsByField()
	return written[leaf.Field.Id] == leaf.hints.fingerprint, err
}

// Copy appends a page of a Portable column without decoding it. It checks the page's structure on the way,
// so that damage is found now and not carried into a new file.
func (s *Segment) Copy(c *Cursor, page *Page) error {
	err := s.copyPage(c, page)
	if err != nil {
		return page.file.named(fmt.Errorf("column %q: %w", s.leaf.Field.Path(), err))
	}
	s.rows += page.Rows
	return nil
}

func (s *Segment) copyPage(c *Cursor, page *Page) error {
	c.leaf, c.source = s.leaf, nil
	source, err := c.openPage(page)
	if err != nil {
		return err
	}
	// Decoding the last piece shows that the buffers are long enough and that the encoding fits the type.
	c.piece.Reset(s.leaf)
	if _, err = source.seek(page.Rows - 1); err == nil {
		err = source.next(&c.piece)
	}
	if err != nil {
		return err
	}
	sizes := make([]int64, len(page.buffers))
	for i, buffer := range page.buffers {
		sizes[i] = buffer.size
	}
	return s.addPage(s.leaf.Field, page.Rows, slotOf(page.encoding), sizes, func(out *Range, i int) error {
		if _, ok := page.layout.GetKind().(*pb.Layout_MiniBlock_); ok && i == 1 {
			return c.miniBlock.copyChunks(out)
		}
		return out.copyOf(page.file, page.buffers[i])
	})
}

func (r *Range) copyOf(file *File, where extent) error {
	return r.fill(where.size, func(dst []byte) error {
		where.position += int64(len(dst))
		return file.readInto(dst, where.position-int64(len(dst)))
	})
}

// copyChunks copies the open page's chunks, checking the header of each.
func (s *miniBlockSource) copyChunks(out *Range) error {
	s.window.open(s.page.file, s.page.buffers[1])
	var parts chunkParts
	for _, chunk := range s.chunks {
		data, err := s.window.take(uint64(chunk.size))
		if err == nil {
			err = s.cut(data, &parts)
		}
		if err == nil {
			err = out.Put(data)
		}
		if err != nil {
			return err
		}
	}
	padding, err := s.window.take(uint64(s.window.remaining()))
	if err != nil {
		return err
	}
	return out.Put(padding)
}
