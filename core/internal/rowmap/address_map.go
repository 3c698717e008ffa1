package rowmap

import (
	"context"
	"math"
	"math/bits"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// AddressMap follows rows through any number of rewrites. Any number of goroutines may use it once it is built.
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

// move is what became of one fragment. It is plain data, so that a row costs no call through an interface.
type move struct {
	rows uint64
	// first is the rank, in its rewrite, of the fragment's first survivor.
	first uint64
	// gone has a bit for each dropped row, and goneBefore their count before each word. Both are nil if none was.
	gone       []uint64
	goneBefore []uint32
	// places is nil if the rows kept their order, and otherwise turns a rank into a place.
	places []uint32
	// outputs has the rewrite's outputs, from the first that may take a row.
	outputs []output
}

type output struct {
	id         uint32
	first, end uint64
}

func (mv *move) setGone(deleted *roaring.Bitmap) {
	if deleted.IsEmpty() {
		return
	}
	words := (mv.rows + 63) / 64
	mv.gone, mv.goneBefore = make([]uint64, words), make([]uint32, words)
	deleted.WriteDenseTo(mv.gone)
	for i, word := range mv.gone[:words-1] {
		mv.goneBefore[i+1] = mv.goneBefore[i] + uint32(bits.OnesCount64(word))
	}
}

// Add records a rewrite, whose outputs got the given ids. Rewrites may come in any order.
func (m *AddressMap) Add(ctx context.Context, mapping Mapping, outputIDs []uint32) error {
	moves, err := mapping.moves(ctx, outputIDs)
	if err != nil {
		return err
	}
	for i, source := range mapping.Sources() {
		// Ids only rise, which is also what makes every chain of moves end.
		for _, id := range outputIDs {
			if id <= source.ID {
				return errs.New(errs.Corrupt, "fragment %d is said to be rewritten into the older fragment %d", source.ID, id)
			}
		}
		if m.moveOf(source.ID) != nil {
			return errs.New(errs.Corrupt, "fragment %d is said to be rewritten twice", source.ID)
		}
		*m.slot(source.ID) = moves[i]
	}
	return nil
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
	if mv.places != nil {
		rank = uint64(mv.places[rank])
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

// MapRows replaces row ids or addresses in place, and returns how many are now Gone. Any goroutine may call it.
type MapRows func(rows []uint64) (gone int)
