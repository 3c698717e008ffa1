package rowset

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// Writer gathers a set of rows straight into Roaring containers, so it holds about what it will write.
// The zero value is an empty set, and so is a writer after Finish.
type Writer struct {
	// pieces are containers in order of arrival. Several may share their high bits until Finish.
	pieces []setPiece
	data   []byte
	// lows rise, and are the members with the high bits of open that are not yet in a piece.
	open uint64
	lows []uint16
	// loose has members that came out of order, until they are many enough to sort.
	loose []uint64

	members []uint64
	bitset  *[bitsetBytes / 8]uint64
}

type setPiece struct {
	high        uint64
	start       int
	count, size int32
	isRuns      bool
}

// Add adds members, of which it skips those that are Gone. Any order will do, but rising is by far the cheapest.
func (w *Writer) Add(members []uint64) {
	if !isShuffled(members) {
		w.addRuns(members)
	} else if w.loose = append(w.loose, members...); len(w.loose) >= mostLoose {
		w.addLoose()
	}
}

const mostLoose = 1 << 17

// isShuffled says whether members fall so often that a piece for each rise would take more than they do.
func isShuffled(members []uint64) bool {
	falls := 0
	for i := 1; i < len(members); i++ {
		if members[i] < members[i-1] && members[i-1] != rowmap.Gone {
			falls++
		}
	}
	return 32*falls > len(members)
}

func (w *Writer) addLoose() {
	slices.Sort(w.loose)
	w.addRuns(w.loose)
	w.loose = w.loose[:0]
}

func (w *Writer) addRuns(members []uint64) {
	for len(members) > 0 {
		if members[0] == rowmap.Gone {
			members = members[1:]
			continue
		}
		if n := len(w.lows); n == 0 || members[0]>>16 != w.open || uint16(members[0]) < w.lows[n-1] {
			w.closePiece()
			w.open, w.lows = members[0]>>16, append(w.lows, uint16(members[0]))
		}
		members = members[w.extendPiece(members):]
	}
}

// extendPiece takes members for as long as they rise within the open piece, and returns how many.
func (w *Writer) extendPiece(members []uint64) int {
	lows := w.lows
	last, limit := w.open<<16|uint64(lows[len(lows)-1]), min(w.open<<16|0xffff, rowmap.Gone-1)
	for i, member := range members {
		if member > last && member <= limit {
			lows, last = append(lows, uint16(member)), member
		} else if member != last && member != rowmap.Gone {
			w.lows = lows
			return i
		}
	}
	w.lows = lows
	return len(members)
}

// closePiece stores the open members in the smallest kind of container.
func (w *Writer) closePiece() {
	lows, start := w.lows, len(w.data)
	if len(lows) == 0 {
		return
	}
	isRuns := hasFewerRuns(lows, (plainContainerBytes(len(lows))-2)/4)
	switch {
	case isRuns:
		w.data = appendRuns(w.data, lows)
	case len(lows) <= maxArrayCount:
		w.data = append(w.data, unsafe.Slice((*byte)(unsafe.Pointer(&lows[0])), 2*len(lows))...)
	default:
		w.data = append(w.data, make([]byte, bitsetBytes)...)
		bitset := (*[bitsetBytes]byte)(w.data[start:])
		for _, low := range lows {
			bitset[low/8] |= 1 << (low % 8)
		}
	}
	w.pieces = append(w.pieces, setPiece{w.open, start, int32(len(lows)), int32(len(w.data) - start), isRuns})
	w.lows = lows[:0]
}

func hasFewerRuns(lows []uint16, limit int) bool {
	runs := 1
	for i := 1; i < len(lows) && runs < limit; i++ {
		runs += int(min(lows[i]-lows[i-1]-1, 1))
	}
	return runs < limit
}

func appendRuns(dst []byte, lows []uint16) []byte {
	countAt, first := len(dst), 0
	dst = append(dst, 0, 0)
	for i := 1; i <= len(lows); i++ {
		if i == len(lows) || lows[i] != lows[i-1]+1 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(lows[first])|uint32(i-1-first)<<16)
			first = i
		}
	}
	binary.LittleEndian.PutUint16(dst[countAt:], uint16((len(dst)-countAt)/4))
	return dst
}

func (w *Writer) addContainer(c container) {
	w.closePiece()
	w.pieces = append(w.pieces, setPiece{c.high, len(w.data), int32(c.count), int32(len(c.data)), c.isRuns})
	w.data = append(w.data, c.data...)
}

// AddWritten adds, without decoding it, a set that a Writer wrote.
func (w *Writer) AddWritten(format Format, set []byte) error {
	return format.containers(set, func(c container) error {
		w.addContainer(c)
		return nil
	})
}

// AddMapped adds the new addresses of the rows in a stored set.
func (w *Writer) AddMapped(ctx context.Context, format Format, set []byte, addresses *rowmap.AddressMap) error {
	return format.containers(set, func(c container) (err error) {
		if w.members, err = c.decode(w.members); err != nil {
			return err
		}
		if addresses.Untouched(uint32(c.high >> 16)) {
			w.addContainer(c)
		} else {
			addresses.MapAll(w.members)
			w.Add(w.members)
		}
		return ctx.Err()
	})
}

// Empty reports whether the set has no members.
func (w *Writer) Empty() bool { return len(w.pieces) == 0 && len(w.lows) == 0 && len(w.loose) == 0 }

// Finish appends the set to dst.
func (w *Writer) Finish(dst []byte, format Format) []byte {
	w.addLoose()
	w.closePiece()
	countAt, count := len(dst), uint32(0)
	if dst = append(dst, 0, 0, 0, 0); format == Roaring64 {
		dst = append(dst, 0, 0, 0, 0)
	}
	for pieces := w.joinPieces(); len(pieces) > 0; count++ {
		n := leadingPieces(pieces, 16)
		dst = binary.LittleEndian.AppendUint32(dst, uint32(pieces[0].high>>16))
		if sizeAt := len(dst); format == Treemap {
			dst = w.appendBitmap(append(dst, 0, 0, 0, 0), pieces[:n])
			binary.LittleEndian.PutUint32(dst[sizeAt:], uint32(len(dst)-sizeAt-4))
		} else {
			dst = w.appendBitmap(dst, pieces[:n])
		}
		pieces = pieces[n:]
	}
	binary.LittleEndian.PutUint32(dst[countAt:], count)
	w.pieces, w.data = w.pieces[:0], w.data[:0]
	return dst
}

// leadingPieces counts the pieces that agree with the first in all but the given number of their high bits.
func leadingPieces(pieces []setPiece, ignored int) int {
	n := 1
	for n < len(pieces) && pieces[n].high>>ignored == pieces[0].high>>ignored {
		n++
	}
	return n
}

// joinPieces returns one piece for each value of the high bits, in order.
func (w *Writer) joinPieces() []setPiece {
	pieces := w.pieces
	slices.SortFunc(pieces, func(a, b setPiece) int { return cmp.Compare(a.high, b.high) })
	// The result overwrites pieces that have been read.
	for w.pieces = pieces[:0]; len(pieces) > 0; {
		n := leadingPieces(pieces, 0)
		if n == 1 {
			w.pieces = append(w.pieces, pieces[0])
		} else {
			w.unite(pieces[:n])
		}
		pieces = pieces[n:]
	}
	return w.pieces
}

// fewToSort is the most members that are sorted faster than a bitset is swept.
const fewToSort = 96

// unite adds one piece with the members of several that share their high bits.
func (w *Writer) unite(pieces []setPiece) {
	total := 0
	for _, piece := range pieces {
		total += int(piece.count)
	}
	if w.open = pieces[0].high; w.bitset == nil {
		w.bitset = new([bitsetBytes / 8]uint64)
	}
	for _, piece := range pieces {
		c := container{count: int(piece.count), isRuns: piece.isRuns, data: w.data[piece.start:][:piece.size]}
		// A piece was written here or has been decoded before, so it is sound.
		w.members, _ = c.decode(w.members)
		for _, low := range w.members {
			if total <= fewToSort {
				w.lows = append(w.lows, uint16(low))
			} else {
				w.bitset[uint16(low)/64] |= 1 << (low % 64)
			}
		}
	}
	if total <= fewToSort {
		slices.Sort(w.lows)
		w.lows = slices.Compact(w.lows)
	} else {
		w.drainBitset()
	}
	w.closePiece()
}

func (w *Writer) drainBitset() {
	lows := w.lows
	for i, word := range w.bitset {
		for ; word != 0; word &= word - 1 {
			lows = append(lows, uint16(64*i+bits.TrailingZeros64(word)))
		}
	}
	w.lows = lows
	clear(w.bitset[:])
}

func (w *Writer) appendBitmap(dst []byte, pieces []setPiece) []byte {
	start, count := len(dst), uint32(len(pieces))
	hasRuns := slices.ContainsFunc(pieces, func(piece setPiece) bool { return piece.isRuns })
	if hasRuns {
		dst = binary.LittleEndian.AppendUint32(dst, cookieWithRuns|(count-1)<<16)
		dst = append(dst, make([]byte, (count+7)/8)...)
	} else {
		dst = binary.LittleEndian.AppendUint64(dst, cookieWithoutRuns|uint64(count)<<32)
	}
	for i, piece := range pieces {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(uint16(piece.high))|uint32(piece.count-1)<<16)
		if piece.isRuns {
			dst[start+4+i/8] |= 1 << (i % 8)
		}
	}
	if !hasRuns || count >= minListedContainers {
		position := uint32(len(dst)-start) + 4*count
		for _, piece := range pieces {
			dst, position = binary.LittleEndian.AppendUint32(dst, position), position+uint32(piece.size)
		}
	}
	for _, piece := range pieces {
		dst = append(dst, w.data[piece.start:][:piece.size]...)
	}
	return dst
}
