package codec

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Scheme is a general-purpose compression.
type Scheme uint8

const (
	// None copies the bytes.
	None Scheme = iota
	// LZ4 is a u32 size and then a block.
	LZ4
	// Zstd is a u64 size and then a frame, or in old files a bare frame.
	Zstd
)

const (
	// One more byte of an LZ4 match length stands for at most this many bytes.
	lz4MaxRatio  = 255
	zstdMaxBlock = 128 << 10
	// The densest zstd block takes four bytes.
	zstdMaxRatio = zstdMaxBlock / 4
	zstdMagic    = 0xFD2FB528
	// A pooled encoder keeps a window of history, so this bounds its memory.
	zstdWindow = 1 << 20
	// The zstd decoder takes its fast path only if it may write a little past the end.
	zstdSlack = 32
)

var (
	zstdEncoders [zstd.SpeedBestCompression + 1]sync.Pool
	zstdDecoders sync.Pool
)

// Compress appends src, compressed and framed, to dst. Level 0 is the default; LZ4 has no levels,
// and takes less than 2 GiB.
func Compress(dst, src []byte, scheme Scheme, level int) []byte {
	switch scheme {
	case LZ4:
		return compressLZ4(dst, src)
	case Zstd:
		return compressZstd(dst, src, level)
	default:
		return append(dst, src...)
	}
}

// Decompress appends what src holds to dst, and fails if that is more than limit bytes.
func Decompress(dst, src []byte, scheme Scheme, limit int) ([]byte, error) {
	switch scheme {
	case LZ4:
		return decompressLZ4(dst, src, limit)
	case Zstd:
		return decompressZstd(dst, src, limit)
	default:
		if err := checkSize("uncompressed", uint64(len(src)), len(src), limit); err != nil {
			return dst, err
		}
		return append(dst, src...), nil
	}
}

func checkSize(scheme string, size uint64, possible, limit int) error {
	if most := max(0, min(possible, limit)); size > uint64(most) {
		return errs.New(errs.Corrupt, "%s data claims %d bytes where at most %d are possible", scheme, size, most)
	}
	return nil
}

// must is for library errors that only a bug of ours can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("codec: %w", err))
	}
	return value
}

func compressLZ4(dst, src []byte) []byte {
	dst = slices.Grow(dst, 4+lz4.CompressBlockBound(len(src)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(src)))
	written := must(lz4.CompressBlock(src, dst[len(dst):cap(dst)], nil))
	return dst[:len(dst)+written]
}

func decompressLZ4(dst, src []byte, limit int) ([]byte, error) {
	if len(src) < 4 {
		return dst, errs.New(errs.Corrupt, "LZ4 data of %d bytes is too short to hold its size", len(src))
	}
	size, block := int(binary.LittleEndian.Uint32(src)), src[4:]
	if err := checkSize("LZ4", uint64(size), len(block)*lz4MaxRatio, limit); err != nil {
		return dst, err
	}
	// The decoder writes through a nil destination, though it has no room.
	grown := slices.Grow(dst, max(size, 1))[:len(dst)+size]
	written, err := lz4.UncompressBlock(block, grown[len(dst):])
	if err != nil {
		return dst, errs.New(errs.Corrupt, "LZ4 data is damaged: %w", err)
	}
	if written != size {
		return dst, errs.New(errs.Corrupt, "LZ4 data holds %d bytes but claims %d", written, size)
	}
	return grown, nil
}

func compressZstd(dst, src []byte, level int) []byte {
	speed := zstd.SpeedDefault
	if level != 0 {
		speed = zstd.EncoderLevelFromZstd(level)
	}
	encoder, pooled := zstdEncoders[speed].Get().(*zstd.Encoder)
	if !pooled {
		encoder = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(speed), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(zstdWindow), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true)))
	}
	dst = encoder.EncodeAll(src, binary.LittleEndian.AppendUint64(dst, uint64(len(src))))
	zstdEncoders[speed].Put(encoder)
	return dst
}

func decompressZstd(dst, src []byte, limit int) ([]byte, error) {
	if len(src) == 0 {
		return dst, nil
	}
	if isBareZstd(src) {
		return decompressBareZstd(dst, src, limit)
	}
	size, frame := binary.LittleEndian.Uint64(src), src[8:]
	if err := checkSize("zstd", size, len(frame)*zstdMaxRatio, limit); err != nil {
		return dst, err
	}
	grown, err := decodeZstd(dst, frame, int(size))
	if err != nil {
		return dst, errs.New(errs.Corrupt, "zstd data is damaged: %w", err)
	}
	if written := len(grown) - len(dst); written != int(size) {
		return dst, errs.New(errs.Corrupt, "zstd data holds %d bytes but claims %d", written, size)
	}
	return grown, nil
}

// isBareZstd tells a frame from a size. A size can begin like a frame, but then a frame follows it.
func isBareZstd(src []byte) bool {
	startsFrame := func(at int) bool {
		return len(src) >= at+4 && binary.LittleEndian.Uint32(src[at:]) == zstdMagic
	}
	return len(src) < 8 || startsFrame(0) && (binary.LittleEndian.Uint32(src[4:]) != 0 || !startsFrame(8))
}

func decompressBareZstd(dst, frame []byte, limit int) ([]byte, error) {
	var header zstd.Header
	blocks, err := header.DecodeAndStrip(frame)
	if err != nil {
		return dst, errs.New(errs.Corrupt, "zstd data is damaged: %w", err)
	}
	room := max(0, min(limit, zstdCapacity(blocks)))
	if header.HasFCS {
		if err := checkSize("zstd", header.FrameContentSize, room, limit); err != nil {
			return dst, err
		}
		room = int(header.FrameContentSize)
	}
	grown, err := decodeZstd(dst, frame, room)
	if err != nil {
		return dst, errs.New(errs.Corrupt, "zstd data is damaged or holds more than %d bytes: %w", room, err)
	}
	if err := checkSize("zstd", uint64(len(grown)-len(dst)), room, limit); err != nil {
		return dst, err
	}
	return grown, nil
}

// zstdCapacity returns the most that the blocks of a frame can hold.
func zstdCapacity(blocks []byte) (capacity int) {
	const headerBytes, repeatedByte = 3, 1
	for last := false; !last && len(blocks) >= headerBytes; capacity += zstdMaxBlock {
		header := int(blocks[0]) | int(blocks[1])<<8 | int(blocks[2])<<16
		stored := header >> 3
		if header>>1&3 == repeatedByte {
			stored = 1
		}
		blocks, last = blocks[min(len(blocks), headerBytes+stored):], header&1 == 1
	}
	return capacity
}

// decodeZstd appends the frame's content to dst, and gives up soon after room bytes.
func decodeZstd(dst, frame []byte, room int) ([]byte, error) {
	decoder, pooled := zstdDecoders.Get().(*zstd.Decoder)
	if !pooled {
		decoder = must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)))
	}
	start := len(dst)
	dst = slices.Grow(dst, room+zstdSlack)
	content, err := decoder.DecodeAll(frame, dst[start:start:start+room+zstdSlack])
	zstdDecoders.Put(decoder)
	if err != nil {
		return nil, err
	}
	if len(content) > 0 && &content[0] != &dst[:start+1][start] {
		return append(dst, content...), nil
	}
	return dst[:start+len(content)], nil
}
