package codec

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// A symbol table is a header word, then the symbols as words, then at once their lengths.
const (
	fsstTableBytes = 8 + 256*8 + 256
	fsstMagic      = 0x46535354
	fsstEnabled    = 1 << 24
	maxSymbols     = 255
	maxSymbolBytes = 8
	// escapeCode says that the next byte stands for itself.
	escapeCode = 255
	// A wide code is a symbol's code, or literalBase plus an escaped byte.
	literalBase = 256
	wideCodes   = 512
)

// decodeBlock is how many codes are decoded for each check of the room in the destination.
const decodeBlock = 2048

// blockPadding rounds a block up to whole vectors, with at least one code to spare.
const blockPadding = 16

// FSSTDecoder decodes strings with one symbol table at a time. The zero value is ready for Reset.
type FSSTDecoder struct {
	symbols [wideCodes]uint64
	lengths [wideCodes]uint8
	count   int
	enabled bool

	// The scratch of appendBlocks.
	codes [1 + decodeBlock + blockPadding]byte
	wide  [decodeBlock + blockPadding]uint16
}

// Reset loads a symbol table.
func (d *FSSTDecoder) Reset(table []byte) error {
	if len(table) != fsstTableBytes {
		return errs.New(errs.Corrupt, "an FSST symbol table has %d bytes, not %d", len(table), fsstTableBytes)
	}
	header := load64(table, 0)
	if header>>32 != fsstMagic {
		return errs.New(errs.Corrupt, "an FSST symbol table lacks its magic number")
	}
	d.enabled, d.count = header&fsstEnabled != 0, 0
	if !d.enabled {
		return nil
	}
	count := int(table[0])
	lengths := table[8+8*count:][:count]
	for _, length := range lengths {
		if length-1 >= maxSymbolBytes {
			return errs.New(errs.Corrupt, "an FSST symbol has length %d", length)
		}
	}
	copy(d.symbols[:count], viewAs[uint64](table[8:]))
	d.count = copy(d.lengths[:], lengths)
	if d.lengths[literalBase] == 0 {
		for b := range 256 {
			d.symbols[literalBase+b], d.lengths[literalBase+b] = uint64(b), 1
		}
	}
	return nil
}

// Append decodes the strings data[offsets[i]:offsets[i+1]] to the end of dst, and appends the end
// of each, counted from the start of dst, to dstOffsets. The offsets must rise and lie within data.
func (d *FSSTDecoder) Append(dst []byte, dstOffsets []int, data []byte, offsets []int) ([]byte, []int, error) {
	if len(offsets) < 2 {
		return dst, dstOffsets, nil
	}
	dstOffsets = slices.Grow(dstOffsets, len(offsets)-1)
	if !d.enabled {
		shift := len(dst) - offsets[0]
		for _, end := range offsets[1:] {
			dstOffsets = append(dstOffsets, end+shift)
		}
		return append(dst, data[offsets[0]:offsets[len(offsets)-1]]...), dstOffsets, nil
	}
	if useAVX2 || useNEON {
		var done int
		dst, dstOffsets, done = d.appendBlocks(dst, dstOffsets, data, offsets)
		offsets = offsets[done:]
	}
	for i, end := range offsets[1:] {
		var err error
		if dst, err = d.appendString(dst, data[offsets[i]:end]); err != nil {
			return dst, dstOffsets, err
		}
		dstOffsets = append(dstOffsets, len(dst))
	}
	return dst, dstOffsets, nil
}

// appendBlocks decodes across the strings' ends, which spares a mispredicted branch for each, and
// returns how many strings it finished. It stops short of damage, and of an escaped 255, which it
// cannot tell from an escape.
func (d *FSSTDecoder) appendBlocks(dst []byte, dstOffsets []int, data []byte, offsets []int) ([]byte, []int, int) {
	ends, end := offsets[1:], offsets[len(offsets)-1]
	found := dstOffsets[len(dstOffsets):][:len(ends)]
	done, finished := 0, len(dst)
	d.codes[0] = 0
	for start := offsets[0]; done < len(ends); start += decodeBlock {
		count := copy(d.codes[1:1+decodeBlock], data[start:end])
		clear(d.codes[1+count:][:blockPadding])
		wide := d.wide[:count&^(blockPadding-1)+blockPadding]
		if !d.widenCodes(wide) {
			break
		}
		// Text seldom shrinks to more than half, so this much is needed anyway.
		dst = reserve(dst, len(wide)*maxSymbolBytes, 2*(end-start))
		d.expandCodes(dst[len(dst):], wide)
		ended, damaged := d.findEnds(found[done:], ends[done:], start, count, len(dst))
		if done += ended; ended > 0 {
			finished = found[done-1]
		}
		if damaged {
			break
		}
		dst, d.codes[0] = dst[:len(dst)+int(wide[count])], d.codes[count]
	}
	return dst[:finished], dstOffsets[:len(dstOffsets)+done], done
}

func (d *FSSTDecoder) widenCodes(wide []uint16) (plain bool) {
	if useNEON {
		return widenCodesNEON(wide, d.codes[:], d.count)
	}
	return widenCodesAVX2(wide, d.codes[:], d.count)
}

func (d *FSSTDecoder) expandCodes(dst []byte, wide []uint16) {
	if useNEON {
		expandCodesNEON(dst, wide, &d.symbols, &d.lengths)
	} else {
		expandCodesAVX2(dst, wide, &d.symbols, &d.lengths)
	}
}

// findEnds translates the ends that lie in a decoded block of count codes.
func (d *FSSTDecoder) findEnds(found, ends []int, start, count, dstStart int) (ended int, damaged bool) {
	found = found[:len(ends)]
	for i, end := range ends {
		if end -= start; end > count {
			return i, false
		}
		if d.codes[end] == escapeCode {
			return i, true
		}
		found[i] = dstStart + int(d.wide[end])
	}
	return len(ends), false
}

// reserve makes room for needed more bytes. If it must grow dst, it allows for the expected too.
func reserve(dst []byte, needed, expected int) []byte {
	if cap(dst)-len(dst) >= needed {
		return dst
	}
	return slices.Grow(dst, needed+expected)
}

func (d *FSSTDecoder) appendString(dst, codes []byte) ([]byte, error) {
	for at := 0; at < len(codes); {
		end := min(len(codes), at+decodeBlock)
		dst = slices.Grow(dst, (end-at)*maxSymbolBytes)
		written := len(dst)
		for ; at < end; at++ {
			code := int(codes[at])
			if code >= d.count {
				if code != escapeCode {
					return dst, errs.New(errs.Corrupt, "FSST code %d is not among the table's %d symbols", code, d.count)
				}
				if at++; at == len(codes) {
					return dst, errs.New(errs.Corrupt, "an FSST string ends in an escape")
				}
				code = literalBase + int(codes[at])
			}
			store64(dst, written, d.symbols[code])
			written += int(d.lengths[code])
		}
		dst = dst[:written]
	}
	return dst, nil
}
