package segment

import (
	"math"
	"math/bits"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Gone is the address of a row that no longer exists.
const Gone = math.MaxUint64

// Address joins a fragment's id and a row's offset in it.
func Address(fragment, offset uint32) uint64 { return uint64(fragment)<<32 | uint64(offset) }

// OldFragment is a source of a rewrite. Deleted, which may be nil, has the rows that were not carried over.
type OldFragment struct {
	ID      uint32
	Rows    uint64
	Deleted *roaring.Bitmap
}

// NewFragment is an output of a rewrite.
type NewFragment struct {
	ID   uint32
	Rows uint64
}

// Group is one rewrite: the surviving rows of Old, in order, became the rows of New.
type Group struct {
	Old []OldFragment
	New []NewFragment
}

// AddressMap follows rows through any number of rewrites by arithmetic: a row's rank among the survivors of
// its group is its place among the outputs. Any number of goroutines may use it once it is built.
// The zero value moves nothing.
type AddressMap struct {
	// A fragment is rewritten once, so one table holds every generation. It is paged by the top of the id.
	pages [][]*move
	keep  *roaring.Bitmap
	// ids is set in a map of stable row ids, and has those to keep.
	ids *roaring64.Bitmap
}

// KeepingIDs returns a map of stable row ids, which drops all but some.
func KeepingIDs(ids *roaring64.Bitmap) *AddressMap { return &AddressMap{ids: ids} }

const pageBits = 12

// move is what became of one fragment.
type move struct {
	rows uint64
	// first is the rank, in its group, of the fragment's first survivor.
	first uint64
	// gone has a bit for each dropped row, and goneBefore their count before each word. Both are nil if none was.
	gone       []uint64
	goneBefore []uint32
	// outputs has the group's outputs from the one that takes rank first.
	outputs []output
}

type output struct {
	id         uint32
	first, end uint64
}

// Add records a rewrite. Groups may come in any order.
func (m *AddressMap) Add(group Group) error {
	outputs, rows, rank := make([]output, len(group.New)), uint64(0), uint64(0)
	for i, fragment := range group.New {
		outputs[i], rows = output{fragment.ID, rows, rows + fragment.Rows}, rows+fragment.Rows
	}
	for _, old := range group.Old {
		// Ids only rise, which is also what makes every chain of moves end.
		for _, fragment := range group.New {
			if fragment.ID <= old.ID {
				return errs.New(errs.Corrupt, "fragment %d is said to be rewritten into the older fragment %d", old.ID, fragment.ID)
			}
		}
		moved, survivors, err := newMove(old)
		if err != nil {
			return err
		}
		for len(outputs) > 0 && outputs[0].end <= rank {
			outputs = outputs[1:]
		}
		moved.first, moved.outputs = rank, outputs
		rank += survivors
		if m.moveOf(old.ID) != nil {
			return errs.New(errs.Corrupt, "fragment %d is said to be rewritten twice", old.ID)
		}
		*m.slot(old.ID) = moved
	}
	if rank != rows {
		return errs.New(errs.Corrupt, "a rewrite is said to have turned %d rows into %d", rank, rows)
	}
	return nil
}

func newMove(old OldFragment) (moved *move, survivors uint64, err error) {
	moved = &move{rows: old.Rows}
	if old.Rows > math.MaxUint32 || (old.Deleted != nil && !old.Deleted.IsEmpty() && uint64(old.Deleted.Maximum()) >= old.Rows) {
		return nil, 0, errs.New(errs.Corrupt, "the deletions of fragment %d do not fit its %d rows", old.ID, old.Rows)
	}
	if old.Deleted == nil || old.Deleted.IsEmpty() {
		return moved, old.Rows, nil
	}
	words := (old.Rows + 63) / 64
	moved.gone, moved.goneBefore = make([]uint64, words), make([]uint32, words)
	old.Deleted.WriteDenseTo(moved.gone)
	for i, word := range moved.gone[:words-1] {
		moved.goneBefore[i+1] = moved.goneBefore[i] + uint32(bits.OnesCount64(word))
	}
	return moved, old.Rows - old.Deleted.GetCardinality(), nil
}

func (m *AddressMap) slot(id uint32) **move {
	page := int(id >> pageBits)
	if page >= len(m.pages) {
		m.pages = append(m.pages, make([][]*move, page+1-len(m.pages))...)
	}
	if m.pages[page] == nil {
		m.pages[page] = make([]*move, 1<<pageBits)
	}
	return &m.pages[page][id%(1<<pageBits)]
}

func (m *AddressMap) moveOf(id uint32) *move {
	if page := int(id >> pageBits); page < len(m.pages) && m.pages[page] != nil {
		return m.pages[page][id%(1<<pageBits)]
	}
	return nil
}

// Keeping returns a map that also drops every row that does not end up in one of the given fragments.
func (m *AddressMap) Keeping(fragments *roaring.Bitmap) *AddressMap {
	return &AddressMap{pages: m.pages, keep: fragments}
}

func (m *AddressMap) keeps(fragment uint32) bool { return m.keep == nil || m.keep.Contains(fragment) }

// Untouched reports whether all rows of a fragment keep their addresses.
func (m *AddressMap) Untouched(fragment uint32) bool {
	return m.ids == nil && m.moveOf(fragment) == nil && m.keeps(fragment)
}

func (mv *move) apply(offset uint64) uint64 {
	if offset >= mv.rows {
		return Gone
	}
	rank := mv.first + offset
	if mv.gone != nil {
		word, bit := mv.gone[offset/64], uint64(1)<<(offset%64)
		if word&bit != 0 {
			return Gone
		}
		rank -= uint64(mv.goneBefore[offset/64]) + uint64(bits.OnesCount64(word&(bit-1)))
	}
	out := &mv.outputs[0]
	if rank >= out.end {
		out = &mv.outputs[sort.Search(len(mv.outputs), func(i int) bool { return mv.outputs[i].end > rank })]
	}
	return uint64(out.id)<<32 | (rank - out.first)
}

// Map returns a row's new address, or Gone.
func (m *AddressMap) Map(address uint64) uint64 {
	one := [1]uint64{address}
	m.MapAll(one[:])
	return one[0]
}

// MapAll replaces addresses in place, and returns how many are now Gone.
func (m *AddressMap) MapAll(addresses []uint64) (gone int) {
	if m.ids != nil {
		return DropWhere(addresses, func(id uint64) bool { return !m.ids.Contains(id) })
	}
	kept := uint64(Gone)
	for i, address := range addresses {
		for address != Gone {
			moved := m.moveOf(uint32(address >> 32))
			if moved == nil {
				break
			}
			address = moved.apply(address & math.MaxUint32)
		}
		if address != Gone && address>>32 != kept {
			if m.keeps(uint32(address >> 32)) {
				kept = address >> 32
			} else {
				address = Gone
			}
		}
		if addresses[i] = address; address == Gone {
			gone++
		}
	}
	return gone
}

// DropWhere makes some rows Gone, and returns how many are now.
func DropWhere(rows []uint64, isDropped func(row uint64) bool) (gone int) {
	for i, row := range rows {
		if row == Gone || isDropped(row) {
			rows[i] = Gone
			gone++
		}
	}
	return gone
}
