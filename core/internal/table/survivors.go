package table

import (
	"encoding/binary"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// RowSources describes the fragments that a rewrite read. deleted parallels them, and may hold nils.
func RowSources(fragments []*pb.Fragment, deleted []*roaring.Bitmap) []rowmap.Source {
	sources := make([]rowmap.Source, len(fragments))
	for i, fragment := range fragments {
		sources[i] = rowmap.Source{ID: uint32(fragment.Id), Rows: fragment.PhysicalRows, Deleted: deleted[i]}
	}
	return sources
}

// PhysicalRows lists those of some fragments.
func PhysicalRows(fragments []*pb.Fragment) []uint64 {
	rows := make([]uint64, len(fragments))
	for i, fragment := range fragments {
		rows[i] = fragment.PhysicalRows
	}
	return rows
}

// EncodeSurvivors writes the addresses of the live rows of some sources, which rise by id, as a 64-bit Roaring bitmap.
func EncodeSurvivors(sources []rowmap.Source) []byte {
	data, count := make([]byte, 8), uint64(0)
	for _, source := range sources {
		live := roaring.New()
		live.AddRange(0, source.Rows)
		if source.Deleted != nil {
			live.AndNot(source.Deleted)
		}
		if !live.IsEmpty() {
			data, count = append(binary.LittleEndian.AppendUint32(data, source.ID), EncodeBitmap(live)...), count+1
		}
	}
	binary.LittleEndian.PutUint64(data, count)
	return data
}

// DecodeSurvivors reads what EncodeSurvivors wrote, and returns each fragment's rows that are not in it.
func DecodeSurvivors(data []byte, fragments []*pb.Fragment) (deleted []*roaring.Bitmap, _ error) {
	if len(data) < 8 {
		return nil, errors.New("the bitmap is cut short")
	}
	count, data := binary.LittleEndian.Uint64(data), data[8:]
	for _, fragment := range fragments {
		rows := roaring.New()
		if count > 0 && len(data) >= 4 && uint64(binary.LittleEndian.Uint32(data)) == fragment.Id {
			var err error
			if rows, data, err = cutBitmap(data[4:], fragment.PhysicalRows); err != nil {
				return nil, err
			}
			count--
		}
		rows.Flip(0, fragment.PhysicalRows)
		deleted = append(deleted, rows)
	}
	if count > 0 || len(data) > 0 {
		return nil, errors.New("the bitmap does not match its fragments")
	}
	return deleted, nil
}
