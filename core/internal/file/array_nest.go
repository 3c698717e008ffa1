package file

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// listReader walks the column of one list of format 2.0.
type listReader struct {
	cursor  Cursor
	lengths batch.Batch
	at      int
	// nullDef is the leaf's level for a null list here.
	nullDef uint16
	// left counts the items still to come in the current list.
	left int
}

func (r *listReader) next() (length int, null bool, err error) {
	if r.at == r.lengths.Rows {
		r.lengths.Reset(lengthsLeaf)
		r.at = 0
		if _, err := r.cursor.read(&r.lengths, max(1, r.cursor.column.Rows()-r.cursor.row), 16<<10); err != nil {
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

// nestSource joins the columns of a leaf under lists of format 2.0 into levels.
type nestSource struct {
	leaf  *batch.Leaf
	lists []*listReader
	items Cursor
	// item is the leaf as its own column sees it: in no list.
	item     batch.Leaf
	gathered batch.Batch
	// depth counts the lists that are open, rep is the next level's repetition, and rowsLeft the rows to start.
	depth    int
	rep      uint16
	rowsLeft int
}

func (s *nestSource) open(ctx context.Context, column *Column, leaf *batch.Leaf) {
	s.leaf, s.item = leaf, *leaf
	s.item.MaxRep = 0
	s.items.Open(ctx, &Column{File: column.File, Pages: column.Pages}, &s.item)
	for len(s.lists) < len(column.lists) {
		s.lists = append(s.lists, &listReader{})
	}
	list := 0
	for depth, field := range leaf.Path {
		if field.IsList() {
			r := s.lists[list]
			r.cursor.Open(ctx, column.lists[list], lengthsLeaf)
			r.lengths.Reset(lengthsLeaf)
			r.at, r.nullDef = 0, leaf.NullDef(depth)
			list++
		}
	}
	s.depth, s.rep, s.rowsLeft = 0, 0, column.Rows()
}

// seek is only ever called on a source that was just opened.
func (s *nestSource) seek(row int) (int, error) {
	s.rowsLeft -= row
	return row, s.skipBelow(0, row)
}

// skipBelow passes over n lists at a depth, and all that is in them.
func (s *nestSource) skipBelow(depth, n int) (err error) {
	for _, list := range s.lists[depth:s.leaf.MaxRep] {
		if n, err = list.skip(n); err != nil {
			return err
		}
	}
	return s.items.seek(s.items.row + n)
}

func (s *nestSource) next(piece *batch.Batch) error {
	// The items stay in one batch of their own, so that a dictionary is translated once for the piece.
	s.gathered.Reset(&s.item)
	defer func() { piece.AddSlots(&s.gathered, 0, s.gathered.Slots()) }()
	for 4*len(piece.Rep)+s.gathered.Size() < pieceBytes || len(piece.Rep) == 0 {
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

func (s *nestSource) addLevels(piece *batch.Batch, n int) {
	if s.rep == s.leaf.MaxRep {
		piece.Rows++
	}
	reps := buf.Extend(&piece.Rep, n)
	clear(reps)
	reps[0], s.rep = s.rep, 0
}

func (s *nestSource) openList(piece *batch.Batch) error {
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

func (s *nestSource) addItems(piece *batch.Batch) (int, error) {
	list, before := s.lists[s.depth-1], s.gathered.Rows
	n, err := s.items.read(&s.gathered, list.left, pieceBytes)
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
