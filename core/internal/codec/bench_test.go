package codec

import (
	"fmt"
	"testing"
)

func measure(b *testing.B, name string, size int, step func()) {
	eachKernel(func(kernel string) {
		b.Run(name+"/"+kernel, func(b *testing.B) {
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	})
}

func BenchmarkFSST(b *testing.B) {
	for _, words := range []int{6, 30} {
		text := sentences(600000/words, words)
		encoder := text.trained()
		codes, decoded, table := text.encoded(encoder), newColumn(), encoder.Table()
		var decoder FSSTDecoder
		name := fmt.Sprint(words, "words/")
		measure(b, name+"train", 0, func() { encoder.Train(text.data, text.offsets) })
		measure(b, name+"encode", len(text.data), func() {
			encoder.Append(codes.data[:0], codes.offsets[:1], text.data, text.offsets)
		})
		measure(b, name+"reset", 0, func() { must(0, decoder.Reset(table)) })
		measure(b, name+"decode", len(text.data), func() {
			err := decoder.Reset(table)
			if err == nil {
				decoded.data, decoded.offsets, err = decoder.Append(decoded.data[:0], decoded.offsets[:1], codes.data, codes.offsets)
			}
			must(0, err)
		})
	}
}

func BenchmarkFixedWidth(b *testing.B) {
	for _, size := range valueSizes {
		name, typeBits, width := fmt.Sprint(8*size, "bits/"), 8*size, 4*size+1
		block, scratch := randomBytes(seeded(), BlockValues*size), make([]byte, 16*BlockValues*size)
		measure(b, name+"pack", len(block), func() { Pack(scratch, block, typeBits, width) })
		measure(b, name+"unpack", len(block), func() { Unpack(scratch, block, typeBits, width) })
		measure(b, name+"width", len(block), func() { BitWidth(block, typeBits) })
		measure(b, name+"split", len(block), func() { SplitBytes(scratch, block, size) })
		measure(b, name+"join", len(block), func() { JoinBytes(scratch[:len(block)], block, size) })

		values, runValues, runLengths := makeRuns(seeded(), 500, 16, size)
		measure(b, name+"countRuns", len(values), func() { CountRuns(values, size) })
		measure(b, name+"appendRuns", len(values), func() { AppendRuns(runValues[:0], runLengths[:0], values, size) })
		measure(b, name+"expandRuns", len(values), func() { must(0, ExpandRuns(values, runValues, runLengths, size)) })
	}
}

func BenchmarkBitmap(b *testing.B) {
	bitmap, flags := randomBytes(seeded(), 512), make([]byte, 4096)
	measure(b, "unpack", len(flags), func() { UnpackBits(flags, bitmap, 0) })
	measure(b, "pack", len(flags), func() { PackBits(bitmap, flags) })
}

func BenchmarkGeneral(b *testing.B) {
	chunk := sentences(200, 6).data[:4096]
	for name, scheme := range map[string]Scheme{"lz4": LZ4, "zstd": Zstd} {
		compressed, scratch := Compress(nil, chunk, scheme, 0), make([]byte, 0, 2*len(chunk))
		measure(b, name+"/compress", len(chunk), func() { Compress(scratch, chunk, scheme, 0) })
		measure(b, name+"/decompress", len(chunk), func() { must(Decompress(scratch, compressed, scheme, len(chunk))) })
	}
}
