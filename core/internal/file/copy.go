package file

import "github.com/lancecompact/lancecompact/core/internal/file/batch"

// Portable reports whether a column's pages mean the same in a file of the given version,
// and were written with the encodings that the leaf's field now asks for.
func (c *Column) Portable(leaf *batch.Leaf, version Version) (bool, error) {
	if c.File.Version != version || leaf.Blob != batch.NoBlob || !c.PagesHoldRows() || (leaf.Field.IsStruct() && !leaf.HasValues()) {
		return false, nil
	}
	written, err := c.File.hintsByField()
	return written[leaf.Field.Id] == leaf.Hints.Fingerprint, err
}

// Copy appends a page of a Portable column without decoding it. It checks the page's structure on the way,
// so that damage is found now and not carried into a new file.
func (s *Segment) Copy(c *Cursor, page *Page) error {
	s.rows += page.Rows
	return page.file.namedIn(s.leaf, s.copyPage(c, page))
}

func (s *Segment) copyPage(c *Cursor, page *Page) error {
	c.leaf, c.source = s.leaf, nil
	if err := c.probe(page); err != nil {
		return err
	}
	sizes := make([]int64, len(page.buffers))
	var runs []cleanRun
	for i, buffer := range page.buffers {
		sizes[i] = buffer.size
		if page.layout.GetMiniBlock() == nil && s.writer.leavesToStore(page.file, buffer) {
			runs = append(runs, cleanRun{file: page.file, extent: buffer, buffer: i, endsBuffer: true})
		}
	}
	return s.addPage(s.leaf.Field, page.Rows, slotOf(page.encoding), sizes, func(out *Range, i int) error {
		if page.layout.GetMiniBlock() != nil && i == 1 {
			return c.miniBlock.copyChunks(out)
		}
		return out.copyOf(page.file, page.buffers[i])
	}, runs...)
}

// probe decodes a page's last piece, which shows that its buffers are long enough and that its encoding fits
// the type. Rows too wide to be held go unchecked.
func (c *Cursor) probe(page *Page) error {
	if page.layout.GetMiniBlock() == nil && page.Bytes()/int64(page.Rows) > pieceBytes {
		return nil
	}
	source, err := c.openPage(page, c.leaf)
	if err != nil {
		return err
	}
	c.piece.Reset(c.leaf)
	if _, err := source.seek(page.Rows - 1); err != nil {
		return err
	}
	return source.next(&c.piece)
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
