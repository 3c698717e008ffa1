package permute

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// A record is one row of the table. It starts with its place, in 32 bits, and each level takes a byte.
//
//	fixed:  place, definition, value
//	single: place, size, definition, value, item flags
//	nested: place, size, count of levels, count of slots, repetitions, definitions, lengths, values, item flags
//
// Counts and lengths are varints. Item flags are there only if the batch had any.
const (
	fixedHead, sizedHead = 5, 8
	maxRecordBytes       = 1 << 31
)

var le = binary.LittleEndian

type format struct {
	leaf *batch.Leaf
	// fixedBytes is the size of every record, or zero if each states its own.
	fixedBytes int
	isNested   bool
}

func formatOf(leaf *batch.Leaf) (format, error) {
	f := format{leaf: leaf, isNested: leaf.MaxRep > 0 || leaf.Fanout > 1}
	if leaf.NullDef(0) >= math.MaxUint8 {
		return f, errs.New(errs.Unsupported, "column %q is nested too deeply to be sorted", leaf.Field.Path())
	}
	if !f.isNested && !leaf.Variable && leaf.Dimensions == nil && leaf.KeyBytes == 0 {
		f.fixedBytes = fixedHead + leaf.Width
	}
	return f, nil
}

func (f *format) sizeAt(records []byte, at int) int {
	if f.fixedBytes > 0 {
		return f.fixedBytes
	}
	return int(le.Uint32(records[at+4:]))
}

// measure takes about maxBytes of records' worth of the rows from a position on, and moves past them. It leaves the
// worker the size of each single row, or the records of nested ones.
func (f *format) measure(w *Worker, b *batch.Batch, at *batch.Position, places []uint32, maxBytes int) (rows, bytes int, _ error) {
	if f.leaf.KeyBytes == 0 && !f.leaf.Variable {
		b.Flatten()
	}
	switch {
	case f.isNested:
		out := slices.Grow(w.records[:0], min(maxBytes+maxBytes/16, b.Size()+2*sizedHead*len(places)))
		for ; rows < len(places) && len(out) < maxBytes; rows++ {
			start, end := len(out), b.Advance(*at, f.leaf.Fanout)
			out, *at = f.appendNested(le.AppendUint64(out, uint64(places[rows])), b, *at, end), end
			le.PutUint32(out[start+4:], uint32(len(out)-start))
		}
		w.records, bytes = out, len(out)
	case f.fixedBytes > 0:
		rows = min(len(places), max(1, maxBytes/f.fixedBytes))
		bytes, *at = rows*f.fixedBytes, b.Advance(*at, rows)
	default:
		sizes, head := buf.Resize(&w.starts, len(places)), sizedHead+1+len(b.Flags(&f.leaf.Shape, 0, 1))
		for ; rows < len(places) && bytes < maxBytes; rows++ {
			size := sizedHead + 1
			if b.DefAt(at.Row+rows) == 0 {
				size = head + len(b.Value(at.Row+rows))
			}
			sizes[rows], bytes = uint32(size), bytes+size
		}
		*at = b.Advance(*at, rows)
	}
	if bytes > maxRecordBytes {
		return 0, 0, errs.New(errs.Unsupported, "column %q has a row of about 2 GiB or more, which cannot be sorted", f.leaf.Field.Path())
	}
	return rows, bytes, nil
}

func (f *format) encodeFixed(out []byte, to *bounds, b *batch.Batch, first int, places []uint32) {
	width, size := f.leaf.Width, uint32(f.fixedBytes)
	values, defs := b.Data[first*width:], b.Def[min(first, len(b.Def)):]
	for i, place := range places {
		record, def := out[to.take(place, size):][:size], uint16(0)
		if i < len(defs) {
			def = defs[i]
		}
		le.PutUint32(record, place)
		record[4] = byte(def)
		moveValue(record[fixedHead:], values[i*width:], width)
	}
}

func (f *format) encodeSingle(out []byte, to *bounds, b *batch.Batch, first int, places, sizes []uint32) {
	for i, place := range places {
		record, def := out[to.take(place, sizes[i]):], b.DefAt(first+i)
		le.PutUint64(record, uint64(sizes[i])<<32|uint64(place))
		if record[sizedHead] = byte(def); def > 0 {
			continue
		}
		if n := copy(record[sizedHead+1:], b.Value(first+i)); len(b.ItemValid) > 0 {
			copy(record[sizedHead+1+n:], b.Flags(&f.leaf.Shape, first+i, first+i+1))
		}
	}
}

func moveValue(dst, src []byte, width int) {
	switch width {
	case 8:
		*(*[8]byte)(dst) = [8]byte(src)
	case 4:
		*(*[4]byte)(dst) = [4]byte(src)
	case 1:
		dst[0] = src[0]
	default:
		copy(dst, src[:width])
	}
}

func (f *format) appendNested(out []byte, b *batch.Batch, from, to batch.Position) []byte {
	out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(to.Level-from.Level)), uint64(to.Slot-from.Slot))
	for level := from.Level; level < to.Level && f.leaf.MaxRep > 0; level++ {
		out = append(out, byte(b.Rep[level]))
	}
	for level := from.Level; level < to.Level; level++ {
		out = append(out, byte(b.DefAt(level)))
	}
	shape := &f.leaf.Shape
	for slot := from.Slot; slot < to.Slot && shape.Variable; slot++ {
		out = binary.AppendUvarint(out, uint64(len(b.Value(slot))))
	}
	if b.Dictionary() == nil {
		return append(append(out, b.Span(shape, from.Slot, to.Slot)...), b.Flags(shape, from.Slot, to.Slot)...)
	}
	for slot := from.Slot; slot < to.Slot; slot++ {
		value := b.Value(slot)
		out = append(out, value...)
		clear(buf.Extend(&out, max(0, shape.Width-len(value))))
	}
	return out
}

// decode appends the worker's records of the places [from, to), in order. It returns how many it found, and appends
// nothing of use unless that is all.
func (f *format) decode(w *Worker, from, to int, dst *batch.Batch) (found int) {
	if f.fixedBytes > 0 {
		return f.decodeFixed(w.records, uint32(from), to-from, dst)
	}
	records, starts := w.records, buf.Resize(&w.starts, to-from)
	for at := 0; at < len(records); at += f.sizeAt(records, at) {
		if row := int(le.Uint32(records[at:]) - uint32(from)); row < len(starts) {
			starts[row] = uint32(at)
			found++
		}
	}
	if found != len(starts) {
		return found
	}
	dst.Data, dst.Rows = slices.Grow(dst.Data, len(records)), dst.Rows+found*f.leaf.Fanout
	if f.leaf.Variable && !f.isNested {
		decodeVariable(records, starts, dst)
		return found
	}
	for _, start := range starts {
		switch body := bodyAt(records, start); {
		case f.isNested:
			f.decodeNested(&w.values, body, dst)
		case body[0] > 0:
			dst.TrackDef()
			dst.Def = append(dst.Def, uint16(body[0]))
			dst.AddBlanks(&f.leaf.Shape, 1)
		default:
			dst.AddRange(&f.leaf.Shape, &batch.Values{Data: body[1:], ItemValid: body[1+f.leaf.Width:]}, 0, 1)
			dst.PadDef()
		}
	}
	return found
}

func bodyAt(records []byte, start uint32) []byte {
	return records[start+sizedHead : start+le.Uint32(records[start+4:])]
}

func decodeVariable(records []byte, starts []uint32, dst *batch.Batch) {
	data, first, ends := dst.Data, dst.Count, buf.Extend(&dst.Offsets, len(starts))
	dst.Count += len(starts)
	dst.PadDef()
	for row, start := range starts {
		body := bodyAt(records, start)
		if data = append(data, body[1:]...); body[0] > 0 {
			dst.TrackDef()
			dst.Def[first+row] = uint16(body[0])
		}
		ends[row] = len(data)
	}
	dst.Data = data
}

func (f *format) decodeFixed(records []byte, from uint32, rows int, dst *batch.Batch) (found int) {
	width, size, first := f.leaf.Width, f.fixedBytes, dst.Count
	values := buf.Extend(&dst.Data, rows*width)
	dst.Count, dst.Rows = first+rows, dst.Rows+rows
	dst.PadDef()
	for ; len(records) >= size; records = records[size:] {
		row := int(le.Uint32(records) - from)
		if row >= rows {
			continue
		}
		moveValue(values[row*width:], records[fixedHead:], width)
		if found++; records[4] == 0 {
			continue
		} else if len(dst.Def) == 0 {
			dst.TrackDef()
		}
		dst.Def[first+row] = uint16(records[4])
	}
	return found
}

func (f *format) decodeNested(values *batch.Values, body []byte, dst *batch.Batch) {
	next := func() int {
		number, size := binary.Uvarint(body)
		body = body[size:]
		return int(number)
	}
	levels, slots := next(), next()
	defs := body[:levels]
	if f.leaf.MaxRep > 0 {
		defs = body[levels : 2*levels]
	}
	if len(dst.Def) > 0 || slices.Max(defs) > 0 {
		dst.TrackDef()
		widen(buf.Extend(&dst.Def, levels), defs)
	}
	if f.leaf.MaxRep > 0 {
		widen(buf.Extend(&dst.Rep, levels), body)
		body = body[levels:]
	}
	body = body[levels:]
	size := slots * f.leaf.Width
	if f.leaf.Variable {
		values.Offsets = append(values.Offsets[:0], 0)
		for range slots {
			size += next()
			values.Offsets = append(values.Offsets, size)
		}
	}
	dst.AddRange(&f.leaf.Shape, &batch.Values{Data: body[:size], Offsets: values.Offsets, ItemValid: body[size:]}, 0, slots)
}

func widen(levels []uint16, stored []byte) {
	for i := range levels {
		levels[i] = uint16(stored[i])
	}
}
