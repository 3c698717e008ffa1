package v20

import (
	"bytes"
	"sort"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Strings and lists store where each row ends. A null's end has an adjustment added.

// readEnds puts the n+1 bounds of some rows in s.offsets, and in s.flags whether each row is valid.
func (s *arraySource) readEnds(ends *pb.Array, adjustment uint64, from, n int) error {
	s.ends = s.ends[:0]
	if from == 0 {
		clear(buf.Resize(&s.ends, 8))
	}
	if err := s.readFlat(&s.ends, withoutNulls(ends).GetFlat(), 64, max(from-1, 0), n+min(from, 1)); err != nil {
		return err
	}
	offsets, flags, previous := buf.Resize(&s.offsets, n+1), buf.Resize(&s.flags, n+1), uint64(0)
	for i, end := range buf.View[uint64](s.ends) {
		if flags[i] = 1; end >= adjustment {
			flags[i], end = 0, end-adjustment
		}
		if end < previous || end >= min(adjustment, 1<<56) {
			return pages.Corrupt("a page's offsets are out of order or out of range")
		}
		offsets[i], previous = int(end), end
	}
	copy(flags, flags[1:])
	return nil
}

// addValidity appends the levels of n rows whose validity is in s.flags, before their slots are added.
func (s *arraySource) addValidity(dst *batch.Batch, n int) {
	if len(dst.Def) == 0 && bytes.IndexByte(s.flags[:n], 0) < 0 {
		return
	}
	dst.TrackDef()
	for i, defs := 0, buf.Extend(&dst.Def, n); i < n; i++ {
		defs[i] = uint16(1 - s.flags[i])
	}
}

func (s *arraySource) decodeBinary(dst *batch.Batch, array *pb.Array, from, n int) (int, error) {
	var fsst *pb.Coding_Fsst
	if wrapped := array.GetFsst(); wrapped != nil {
		array, fsst = wrapped.Binary, &pb.Coding_Fsst{Symbols: wrapped.Symbols}
	}
	binary := array.GetBinary()
	text := withoutNulls(binary.GetData()).GetFlat()
	if text.GetBits() != 8 {
		return 0, pages.ErrTypeMismatch
	}
	if err := s.readEnds(binary.Ends, binary.NullAdjustment, from, n); err != nil {
		return 0, err
	}
	start := s.offsets[0]
	n = max(1, sort.SearchInts(s.offsets, start+4*pages.PieceBytes)-1)
	data, err := s.bufferRange(text, start, s.offsets[n])
	if err != nil {
		return 0, err
	}
	for i := range s.offsets[:n+1] {
		s.offsets[i] -= start
	}
	s.addValidity(dst, n)
	return n, s.text.Append(&dst.Values, fsst, &batch.Values{Count: n, Data: data, Offsets: s.offsets[:n+1]})
}

// lengthsLeaf is how a list's own column is read: as the number of items in each list.
var lengthsLeaf = &batch.Leaf{Shape: batch.FixedShape(8), VisibleDef: 1, Fanout: 1}

func (s *arraySource) decodeLengths(dst *batch.Batch, list *pb.Array_List, from, n int) error {
	if list == nil {
		return pages.ErrTypeMismatch
	}
	if err := s.readEnds(list.Ends, list.NullAdjustment, from, n); err != nil {
		return err
	}
	if from+n == s.page.Rows && uint64(s.offsets[n]) != list.Items {
		return pages.Corrupt("a page's lists have %d items, but it claims %d", s.offsets[n], list.Items)
	}
	s.addValidity(dst, n)
	for i, lengths := 0, buf.View[uint64](buf.Extend(&dst.Data, 8*n)); i < n; i++ {
		lengths[i] = uint64(s.offsets[i+1] - s.offsets[i])
	}
	dst.Count += n
	return nil
}
