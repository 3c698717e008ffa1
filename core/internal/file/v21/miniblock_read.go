package v21

import (
	"sort"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	chunkAlignment  = 8
	maxValueBuffers = batch.MaxDimensions + 1
)

// chunkEntry locates one chunk of a mini-block page.
type chunkEntry struct {
	offset, size int64
	items        int
	// firstRow is the first row that starts in the chunk or after it.
	firstRow int
}

// miniBlockSource decodes a mini-block page, a chunk to a piece.
type miniBlockSource struct {
	*decoder
	page   *pages.Page
	layout *pb.Layout_MiniBlock
	levels pageLevels
	chunks []chunkEntry
	index  int
	keys   []byte
}

// sizeBytes is the width of chunk words and of the sizes of value buffers.
func sizeBytes(wide bool) int {
	if wide {
		return 4
	}
	return 2
}

func (s *miniBlockSource) open(d *decoder, page *pages.Page, leaf *batch.Leaf) error {
	if err := s.readChunkList(d, page, leaf); err != nil {
		return err
	}
	if s.layout.Dictionary == nil {
		return nil
	}
	data, err := page.File.Read(page.Buffers[2], &d.scratch)
	if err != nil {
		return err
	}
	return d.readDictionary(s.layout.Dictionary, &leaf.Shape, data, s.layout.DictionaryItems)
}

func (s *miniBlockSource) readChunkList(d *decoder, page *pages.Page, leaf *batch.Leaf) error {
	layout := page.Layout.GetMiniBlock()
	s.decoder, s.page, s.layout, s.chunks = d, page, layout, s.chunks[:0]
	if err := s.levels.read(leaf, layout.Layers); err != nil {
		return err
	}
	wantBuffers := 2
	if layout.Dictionary != nil {
		wantBuffers++
	}
	if layout.RowIndexDepth > 0 {
		wantBuffers++
	}
	inLists := leaf.MaxRep > 0
	if len(page.Buffers) != wantBuffers || layout.ValueBuffers == 0 || layout.ValueBuffers > maxValueBuffers ||
		inLists != (layout.Rep != nil) || inLists != (layout.RowIndexDepth > 0) || !leaf.HasValues() ||
		layout.Items > pages.MaxRows || (!inLists && layout.Items != uint64(page.Rows)) {
		return pages.Corrupt("a mini-block page contradicts itself")
	}
	words, err := page.File.Read(page.Buffers[0], &d.scratch)
	if err != nil {
		return err
	}
	wordBytes, items := sizeBytes(layout.WideSizes), 0
	var offset int64
	for ; len(words) >= wordBytes; words = words[wordBytes:] {
		word := buf.UintAt(words, wordBytes)
		chunk := chunkEntry{offset: offset, size: int64(word>>4+1) * chunkAlignment, items: 1 << (word & 15), firstRow: items}
		if len(words) == wordBytes {
			chunk.items = int(layout.Items) - items
		}
		offset, items = offset+chunk.size, items+chunk.items
		if chunk.items <= 0 || chunk.items > maxChunkValues || offset > page.Buffers[ChunkBuffer].Size {
			return pages.Corrupt("a mini-block page's chunks do not fit it")
		}
		s.chunks = append(s.chunks, chunk)
	}
	if len(s.chunks) == 0 || items != int(layout.Items) {
		return pages.Corrupt("a mini-block page's chunks do not fit it")
	}
	if inLists {
		return s.readRowIndex()
	}
	return nil
}

// readRowIndex reads, for each chunk, how many rows end in it and whether one runs on into the next.
func (s *miniBlockSource) readRowIndex() error {
	index, err := s.page.File.Read(s.page.Buffers[len(s.page.Buffers)-1], &s.scratch)
	if err != nil {
		return err
	}
	stride := 8 * (int(s.layout.RowIndexDepth) + 1)
	if len(index) != stride*len(s.chunks) {
		return pages.Corrupt("a mini-block page's row index is the wrong size")
	}
	ended, runsOn := 0, 0
	for i := range s.chunks {
		s.chunks[i].firstRow = ended + runsOn
		ended += int(min(le.Uint64(index[i*stride:]), pages.MaxRows))
		runsOn = int(min(le.Uint64(index[i*stride+8:]), 1))
	}
	if ended != s.page.Rows {
		return pages.Corrupt("a mini-block page's row index counts %d rows of %d", ended, s.page.Rows)
	}
	return nil
}

func (s *miniBlockSource) Seek(row int) (int, error) {
	s.index = sort.Search(len(s.chunks), func(i int) bool { return s.chunks[i].firstRow > row }) - 1
	chunk, data := s.chunks[s.index], s.page.Buffers[ChunkBuffer]
	s.window.Open(s.page.File, pages.Extent{Position: data.Position + chunk.offset, Size: data.Size - chunk.offset})
	return chunk.firstRow, nil
}

// chunkParts is a chunk cut at the sizes in its header.
type chunkParts struct {
	levels   int
	rep, def []byte
	values   [maxValueBuffers][]byte
}

func (s *miniBlockSource) cut(data []byte, parts *chunkParts) error {
	valueSize := sizeBytes(s.layout.WideSizes)
	header := 2 + int(s.layout.ValueBuffers)*valueSize
	for _, coding := range [...]*pb.Coding{s.layout.Rep, s.layout.Def} {
		if coding != nil {
			header += 2
		}
	}
	field, at := 2, buf.RoundUp(header, chunkAlignment)
	fits := at <= len(data)
	next := func(size int) []byte {
		if !fits {
			return nil
		}
		start, end := at, at+int(buf.UintAt(data[field:], size))
		field, at = field+size, buf.RoundUp(end, chunkAlignment)
		if fits = end <= len(data); !fits {
			return nil
		}
		return data[start:end:end]
	}
	if s.layout.Rep != nil {
		parts.rep = next(2)
	}
	if s.layout.Def != nil {
		parts.def = next(2)
	}
	for i := range s.layout.ValueBuffers {
		parts.values[i] = next(valueSize)
	}
	if !fits || at != len(data) {
		return pages.Corrupt("a chunk's buffers do not fit it")
	}
	parts.levels = int(le.Uint16(data))
	return nil
}

func (s *miniBlockSource) Next(piece *batch.Batch) error {
	if s.index == len(s.chunks) {
		return nil
	}
	chunk := s.chunks[s.index]
	s.index++
	data, err := s.window.Take(uint64(chunk.size))
	if err != nil {
		return err
	}
	var parts chunkParts
	if err := s.cut(data, &parts); err != nil {
		return err
	}
	if err := s.readLevels(piece, &parts, chunk); err != nil {
		return err
	}
	buffers := parts.values[:s.layout.ValueBuffers]
	if s.layout.Dictionary == nil {
		return s.chunk(&piece.Values, s.layout.Values, &piece.Leaf.Shape, chunk.items, buffers)
	}
	keyBits := scalarBits(s.layout.Values)
	if !buf.IsIntegerBits(keyBits) {
		return pages.ErrTypeMismatch
	}
	s.keys = s.keys[:0]
	if err := s.scalars(&s.keys, s.layout.Values, int(keyBits), chunk.items, parts.values[0], parts.values[1]); err != nil {
		return err
	}
	return s.setKeys(piece, s.keys, int(keyBits/8))
}

func (s *miniBlockSource) readLevels(piece *batch.Batch, parts *chunkParts, chunk chunkEntry) error {
	if s.layout.Rep == nil && s.layout.Def == nil {
		piece.Rows = chunk.items
		return nil
	}
	if s.layout.Rep != nil {
		if err := s.decoder.levels(&piece.Rep, s.layout.Rep, parts.rep, parts.levels); err != nil {
			return err
		}
	}
	if s.layout.Def != nil {
		if err := s.decoder.levels(&piece.Def, s.layout.Def, parts.def, parts.levels); err != nil {
			return err
		}
	}
	slots, err := s.levels.toLeafLevels(piece, parts.levels)
	if err != nil {
		return err
	}
	nextRow := s.page.Rows
	if s.index < len(s.chunks) {
		nextRow = s.chunks[s.index].firstRow
	}
	startsInsideRow := s.index == 1 && len(piece.Rep) > 0 && piece.Rep[0] != piece.Leaf.MaxRep
	if slots != chunk.items || piece.Rows != nextRow-chunk.firstRow || startsInsideRow {
		return pages.Corrupt("a chunk's levels do not match its values")
	}
	return nil
}
