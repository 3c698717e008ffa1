package v20

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
)

// listReader walks the column of one list.
type listReader struct {
	cursor  pages.Cursor
	decoder Decoder
	lengths batch.Batch
	at      int
	// nullDef is the leaf's level for a null list here.
	nullDef uint16
	// left counts the items still to come in the current list.
	left int
}

func (r *listReader) open(ctx context.Context, column pages.Column) {
	r.cursor.Open(ctx, column, lengthsLeaf, &r.decoder)
	r.lengths.Reset(lengthsLeaf)
	r.at = 0
}

func (r *listReader) next() (length int, null bool, err error) {
	if r.at == r.lengths.Rows {
		r.lengths.Reset(lengthsLeaf)
		r.at = 0
		if _, err := r.cursor.Read(&r.lengths, max(1, r.cursor.RowsLeft()), 16<<10); err != nil {
			return 0, false, err
		}
	}
	r.at++
	return int(buf.View[uint64](r.lengths.Data)[r.at-1]), len(r.lengths.Def) > 0 && r.lengths.Def[r.at-1] > 0, nil
}

// skip passes over n lists and returns how many items they have.
func (r *listReader) skip(n int) (items int, err error) {
	for range n {
		length, _, err := r.next()
		if err != nil {
			return 0, err
		}
		items += length
	}
	return items, nil
}

// listSource joins the columns of a leaf under lists into levels.
type listSource struct {
	ctx  context.Context
	leaf *batch.Leaf
	// columns has that of each list, outermost first, and then that of the items.
	columns []pages.Column
	decoder *Decoder
	// strings is nil unless the items are lists of bytes.
	strings *byteLists

	lists []*listReader
	items pages.Cursor
	// item is the leaf as its own column sees it: in no list.
	item     batch.Leaf
	gathered batch.Batch
	// depth counts the lists that are open, rep is the next level's repetition, and rowsLeft the rows to start.
	depth    int
	rep      uint16
	rowsLeft int
}

// JoinLists returns the rows of a leaf that is under lists, for pages.Cursor.OpenJoined. It takes the column of each
// list, outermost first, and then the leaf's own. A leaf that is stored asByteLists has two of its own.
func (d *Decoder) JoinLists(ctx context.Context, columns []pages.Column, leaf *batch.Leaf, asByteLists bool) pages.Source {
	var strings *byteLists
	if last := len(columns) - 1; asByteLists {
		strings, columns = &byteLists{ctx: ctx, endColumn: columns[last-1], textColumn: columns[last], decoder: d}, columns[:last]
		if last == 1 {
			return strings
		}
	}
	if d.lists == nil {
		d.lists = &listSource{decoder: d}
	}
	d.lists.ctx, d.lists.leaf, d.lists.columns, d.lists.strings = ctx, leaf, columns, strings
	return d.lists
}

func (s *listSource) rewind() {
	leaf, lists := s.leaf, len(s.columns)-1
	s.item = *leaf
	s.item.MaxRep = 0
	if s.strings != nil {
		s.items.OpenJoined(s.ctx, s.strings, s.columns[lists].Rows(), &s.item)
	} else {
		s.items.Open(s.ctx, s.columns[lists], &s.item, s.decoder)
	}
	for len(s.lists) < lists {
		s.lists = append(s.lists, &listReader{})
	}
	list := 0
	for depth, field := range leaf.Path {
		if field.IsList() {
			s.lists[list].open(s.ctx, s.columns[list])
			s.lists[list].nullDef = leaf.NullDef(depth)
			list++
		}
	}
	s.depth, s.rep, s.rowsLeft = 0, 0, s.columns[0].Rows()
}

func (s *listSource) Seek(row int) (int, error) {
	s.rewind()
	s.rowsLeft -= row
	return row, s.skipBelow(0, row)
}

// skipBelow passes over n lists at a depth, and all that is in them.
func (s *listSource) skipBelow(depth, n int) (err error) {
	for _, list := range s.lists[depth:s.leaf.MaxRep] {
		if n, err = list.skip(n); err != nil {
			return err
		}
	}
	return s.items.Seek(s.items.Row() + n)
}

func (s *listSource) Next(piece *batch.Batch) error {
	// The items stay in one batch of their own, so that a dictionary is translated once for the piece.
	s.gathered.Reset(&s.item)
	defer func() { piece.AddSlots(&s.gathered, 0, s.gathered.Slots()) }()
	for 4*len(piece.Rep)+s.gathered.Size() < pages.PieceBytes || len(piece.Rep) == 0 {
		for s.depth > 0 && s.lists[s.depth-1].left == 0 {
			s.depth--
		}
		if s.depth == 0 && s.rowsLeft == 0 {
			return nil
		}
		s.rep = max(s.rep, s.leaf.MaxRep-uint16(s.depth))
		if s.depth < int(s.leaf.MaxRep) {
			if err := s.openList(piece); err != nil {
				return err
			}
		} else if n, err := s.addItems(piece); n == 0 {
			return err
		}
	}
	return nil
}

func (s *listSource) addLevels(piece *batch.Batch, n int) {
	if s.rep == s.leaf.MaxRep {
		piece.Rows++
	}
	reps := buf.Extend(&piece.Rep, n)
	clear(reps)
	reps[0], s.rep = s.rep, 0
}

func (s *listSource) openList(piece *batch.Batch) error {
	if s.depth == 0 {
		s.rowsLeft--
	} else {
		s.lists[s.depth-1].left--
	}
	list := s.lists[s.depth]
	length, null, err := list.next()
	if err != nil {
		return err
	}
	if !null && length > 0 {
		list.left = length
		s.depth++
		return nil
	}
	s.addLevels(piece, 1)
	if !null {
		piece.Def = append(piece.Def, list.nullDef+1)
		return nil
	}
	piece.Def = append(piece.Def, list.nullDef)
	// A null list may still span items, which mean nothing.
	return s.skipBelow(s.depth+1, length)
}

func (s *listSource) addItems(piece *batch.Batch) (int, error) {
	list, before := s.lists[s.depth-1], s.gathered.Rows
	n, err := s.items.Read(&s.gathered, list.left, pages.PieceBytes)
	if n == 0 {
		return 0, err
	}
	list.left -= n
	s.addLevels(piece, n)
	if defs := buf.Extend(&piece.Def, n); len(s.gathered.Def) > 0 {
		copy(defs, s.gathered.Def[before:])
	} else {
		clear(defs)
	}
	return n, nil
}
