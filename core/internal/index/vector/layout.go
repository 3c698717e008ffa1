package vector

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
)

// codeFilter takes a partition's stored codes in order, some rows at a time, and appends to dst what the
// partition stores once it has only its survivors.
type codeFilter func(dst, codes []byte) []byte

func (r *remapping) newCodeFilter(p int) codeFilter {
	first, end, width := r.partitions.bounds[p], r.partitions.bounds[p+1], r.codeLeaf.Width
	switch {
	case r.keptOf(p) == end-first:
		return func(dst, codes []byte) []byte { return append(dst, codes...) }
	case r.storage.Transposed:
		return (&transposedFilter{survivors: r.survivors, first: first, row: first, end: end}).filter
	case r.storage.Packed:
		return (&packedFilter{survivors: r.survivors, row: first, end: end, width: width}).filter
	}
	return func(dst, codes []byte) []byte {
		for from, to := range r.survivors.Runs(first, first+len(codes)/width) {
			dst = append(dst, codes[(from-first)*width:(to-first)*width]...)
		}
		first += len(codes) / width
		return dst
	}
}

// transposedFilter is for PQ codes: the first byte of every row of the partition, then the second, and so on.
type transposedFilter struct {
	survivors       *rowrefs.Survivors
	first, row, end int
	// steps has a 1 for each survivor and a 0 for each other row, so that filtering needs no branch.
	steps []uint8
}

func (f *transposedFilter) filter(dst, codes []byte) []byte {
	if f.steps == nil {
		f.steps = make([]uint8, f.end-f.first)
		for from, to := range f.survivors.Runs(f.first, f.end) {
			for row := from; row < to; row++ {
				f.steps[row-f.first] = 1
			}
		}
	}
	size := len(dst)
	dst = slices.Grow(dst, len(codes))[:size+len(codes)]
	for len(codes) > 0 {
		n := min(len(codes), f.end-f.row)
		steps := f.steps[f.row-f.first:][:n]
		for i, code := range codes[:n] {
			dst[size] = code
			size += int(steps[i])
		}
		if codes, f.row = codes[n:], f.row+n; f.row == f.end {
			f.row = f.first
		}
	}
	return dst[:size]
}

// appendTransposed appends a matrix of bytes with the given rows, column by column.
func appendTransposed(dst, matrix []byte, rows int) []byte {
	if rows == 0 {
		return dst
	}
	dst, columns := slices.Grow(dst, len(matrix)), len(matrix)/rows
	for column := range columns {
		for row := range rows {
			dst = append(dst, matrix[row*columns+column])
		}
	}
	return dst
}

// blockRows is how many RQ codes are packed together. The partition's last rows, if fewer, are transposed.
const blockRows = 32

// packedFilter is for RQ codes.
type packedFilter struct {
	survivors       *rowrefs.Survivors
	row, end, width int
	// stored is the start of a block that has not arrived whole, and kept the rows that do not yet fill one.
	stored, block, kept []byte
}

func (f *packedFilter) filter(dst, codes []byte) []byte {
	f.stored = append(f.stored, codes...)
	rest, blockBytes := f.stored, blockRows*f.width
	for f.row < f.end {
		rows := min(blockRows, f.end-f.row)
		if len(rest) < rows*f.width {
			f.stored = append(f.stored[:0], rest...)
			return dst
		}
		if rows == blockRows {
			f.block = appendUnpacked(f.block[:0], rest[:blockBytes])
		} else {
			f.block = appendTransposed(f.block[:0], rest, f.width)
		}
		for from, to := range f.survivors.Runs(f.row, f.row+rows) {
			f.kept = append(f.kept, f.block[(from-f.row)*f.width:(to-f.row)*f.width]...)
		}
		if len(f.kept) >= blockBytes {
			dst = appendPacked(dst, f.kept[:blockBytes])
			f.kept = append(f.kept[:0], f.kept[blockBytes:]...)
		}
		rest, f.row = rest[rows*f.width:], f.row+rows
	}
	return appendTransposed(dst, f.kept, len(f.kept)/f.width)
}

// appendBlocks packs whole blocks of codes, and any last ones of a partition.
func appendBlocks(dst, rows []byte, width int) []byte {
	for ; len(rows) >= blockRows*width; rows = rows[blockRows*width:] {
		dst = appendPacked(dst, rows[:blockRows*width])
	}
	return appendTransposed(dst, rows, len(rows)/width)
}

// A block has 32 bytes for each byte of a code: 16 of low nibbles, then 16 of high ones. The j-th of each 16 has
// the nibble of row pairedRow(j) below that of the row 16 later.
func pairedRow(j int) int { return j>>1 | j&1<<3 }

func appendPacked(dst, rows []byte) []byte {
	width, size := len(rows)/blockRows, len(dst)
	dst = slices.Grow(dst, len(rows))[:size+len(rows)]
	for j := range 16 {
		lower, upper := rows[pairedRow(j)*width:][:width], rows[(pairedRow(j)+16)*width:][:width]
		for i, a := range lower {
			at := size + i*blockRows + j
			dst[at], dst[at+16] = a&15|upper[i]<<4, a>>4|upper[i]&0xf0
		}
	}
	return dst
}

func appendUnpacked(dst, block []byte) []byte {
	width, size := len(block)/blockRows, len(dst)
	dst = slices.Grow(dst, len(block))[:size+len(block)]
	for j := range 16 {
		lower, upper := dst[size+pairedRow(j)*width:][:width], dst[size+(pairedRow(j)+16)*width:][:width]
		for i := range lower {
			low, high := block[i*blockRows+j], block[i*blockRows+j+16]
			lower[i], upper[i] = low&15|high<<4, low>>4|high&0xf0
		}
	}
	return dst
}
