package file

import (
	"encoding/binary"

	"github.com/lancecompact/lancecompact/core/internal/file/pages"
)

const (
	magic       = "LANC"
	footerBytes = 40
)

var le = binary.LittleEndian

func (f *File) readFooter() error {
	if f.Size < footerBytes {
		return pages.Corrupt("%d bytes are too few for a Lance file", f.Size)
	}
	if f.tail == nil {
		tail := make([]byte, tailBytes)
		if f.Size <= wholeFileBytes {
			tail = make([]byte, f.Size)
		}
		if err := f.readInto(tail, f.Size-int64(len(tail))); err != nil {
			return err
		}
		f.tail = tail
	}
	footer := f.tail[len(f.tail)-footerBytes:]
	if string(footer[36:]) != magic {
		return pages.Corrupt("it does not end as a Lance file does")
	}
	var err error
	if f.Version, err = VersionOf(uint32(le.Uint16(footer[32:])), uint32(le.Uint16(footer[34:]))); err != nil {
		return err
	}
	if f.columns, err = f.readExtents(le.Uint64(footer[8:]), le.Uint32(footer[28:])); err != nil {
		return err
	}
	f.globals, err = f.readExtents(le.Uint64(footer[16:]), le.Uint32(footer[24:]))
	return err
}

func (f *File) readExtents(position uint64, count uint32) ([]pages.Extent, error) {
	where, err := f.checkExtent(position, 16*uint64(count))
	if err != nil {
		return nil, err
	}
	table, err := f.readMetadata(where)
	if err != nil {
		return nil, err
	}
	extents := make([]pages.Extent, count)
	for i := range extents {
		if extents[i], err = f.checkExtent(le.Uint64(table[16*i:]), le.Uint64(table[16*i+8:])); err != nil {
			return nil, err
		}
	}
	return extents, nil
}

func (w *Writer) footer(metadataStart int64, columns []pages.Extent) []byte {
	var data []byte
	for _, table := range [][]pages.Extent{columns, w.globals} {
		for _, where := range table {
			data = le.AppendUint64(le.AppendUint64(data, uint64(where.Position)), uint64(where.Size))
		}
	}
	for _, position := range []int64{metadataStart, w.Size(), w.Size() + 16*int64(len(columns))} {
		data = le.AppendUint64(data, uint64(position))
	}
	data = le.AppendUint32(le.AppendUint32(data, uint32(len(w.globals))), uint32(len(columns)))
	number := formats[w.Version].inFooter
	return append(le.AppendUint16(le.AppendUint16(data, uint16(number.major)), uint16(number.minor)), magic...)
}
