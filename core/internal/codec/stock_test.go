package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/stocktest"
)

// stockColumn is a file of one column and one miniblock page, without nulls, in version 2.1.
type stockColumn struct {
	Type     string            // a NumPy type, or "text" for lines
	Metadata map[string]string `json:",omitempty"`
	values   []byte

	Path    string
	Rows    int
	Buffers [][2]int // position and size
	file    []byte
}

const writeColumns = `
from lance.file import LanceFileReader, LanceFileWriter
columns = json.loads(args[0])
for column in columns:
    path = column["Path"]
    raw = open(path, "rb").read()
    array = pa.array(raw.decode().splitlines() if column["Type"] == "text" else np.frombuffer(raw, column["Type"]))
    metadata = {"lance-encoding:" + key: value for key, value in column.get("Metadata", {}).items()}
    schema = pa.schema([pa.field("x", array.type, metadata=metadata)])
    with LanceFileWriter(path, schema, version="2.1") as writer:
        writer.write_batch(pa.table([array], schema=schema))
    (page,) = LanceFileReader(path).metadata().columns[0].pages
    column.update(Rows=len(array), Buffers=[(b.position, b.size) for b in page.buffers])
print(json.dumps(columns))
`

const readColumn = `
from lance.file import LanceFileReader
array = LanceFileReader(args[0]).read_all().to_table()["x"]
raw = "".join(s + "\n" for s in array.to_pylist()).encode() if array.type == pa.string() else array.to_numpy().tobytes()
open(args[0], "wb").write(raw)
`

func writeWithStock(t *testing.T, columns ...*stockColumn) {
	for _, c := range columns {
		c.Path = filepath.Join(t.TempDir(), "column.lance")
		require.NoError(t, os.WriteFile(c.Path, c.values, 0o600))
	}
	request, err := json.Marshal(columns)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(stocktest.Run(t, writeColumns, string(request))), &columns))
	for _, c := range columns {
		c.file, err = os.ReadFile(c.Path)
		require.NoError(t, err)
	}
}

// readWithStock returns the values in c.file, which a test has changed.
func (c *stockColumn) readWithStock(t *testing.T) []byte {
	require.NoError(t, os.WriteFile(c.Path, c.file, 0o600))
	stocktest.Run(t, readColumn, c.Path)
	values, err := os.ReadFile(c.Path)
	require.NoError(t, err)
	return values
}

type stockChunk struct {
	first, count int
	bytes        []byte // part of the file
}

func (c *stockColumn) chunks() (chunks []stockChunk) {
	words, position, first := c.file[c.Buffers[0][0]:][:c.Buffers[0][1]], c.Buffers[1][0], 0
	for _, word := range viewAs[uint16](words) {
		size, count := int(word>>4+1)*8, 1<<(word&15)
		if len(chunks) == len(words)/2-1 {
			count = c.Rows - first
		}
		chunks = append(chunks, stockChunk{first, count, c.file[position:][:size]})
		position, first = position+size, first+count
	}
	return chunks
}

func (c stockChunk) buffer(index int) []byte {
	sizes, start := viewAs[uint16](c.bytes)[1:], 8
	for _, size := range sizes[:index] {
		start += (int(size) + 7) &^ 7
	}
	return c.bytes[start:][:sizes[index]]
}

func (c stockChunk) replaceBuffer(t *testing.T, content []byte) {
	require.LessOrEqual(t, len(content), len(c.buffer(0)))
	binary.LittleEndian.PutUint16(c.bytes[2:], uint16(copy(c.buffer(0), content)))
}

func TestStockBitPacking(t *testing.T) {
	var columns []*stockColumn
	for _, size := range valueSizes {
		c := &stockColumn{Type: fmt.Sprint("u", size), Metadata: map[string]string{"rle-threshold": "0"}}
		for width := range 8*size + 1 {
			_, block := packBitByBit(randomBytes(seeded(), BlockValues*size), 8*size, width)
			c.values = append(c.values, block...)
		}
		columns = append(columns, c)
	}
	writeWithStock(t, columns...)
	forEachKernel(t, func(t *testing.T) {
		for i, size := range valueSizes {
			require.Len(t, columns[i].chunks(), 8*size+1)
			for _, chunk := range columns[i].chunks() {
				values := columns[i].values[chunk.first*size:][:BlockValues*size]
				width, stock := int(chunk.buffer(0)[0]), chunk.buffer(0)[size:]
				require.Equal(t, width, BitWidth(values, 8*size))
				packed, unpacked := make([]byte, 128*width), make([]byte, len(values))
				Pack(packed, values, 8*size, width)
				require.Equal(t, stock, packed)
				Unpack(unpacked, stock, 8*size, width)
				require.Equal(t, values, unpacked)
			}
		}
	})
}

func TestStockRunsAndBooleans(t *testing.T) {
	values, _, _ := makeRuns(seeded(), 40, 700, 4)
	runs, booleans := &stockColumn{Type: "u4", values: values}, &stockColumn{Type: "bool", values: make([]byte, 1003)}
	UnpackBits(booleans.values, randomBytes(seeded(), 126), 0)
	writeWithStock(t, runs, booleans)
	for _, chunk := range runs.chunks() {
		want, expanded := values[4*chunk.first:][:4*chunk.count], make([]byte, 4*chunk.count)
		require.NoError(t, ExpandRuns(expanded, chunk.buffer(0), chunk.buffer(1), 4))
		require.Equal(t, want, expanded)
		runValues, runLengths := AppendRuns(nil, nil, want, 4)
		require.Equal(t, [][]byte{chunk.buffer(0), chunk.buffer(1)}, [][]byte{runValues, runLengths})
	}
	bitmap := make([]byte, 126)
	PackBits(bitmap, booleans.values)
	require.Equal(t, booleans.chunks()[0].buffer(0), bitmap)
}

func TestStockCompressionOfSplitBytes(t *testing.T) {
	for name, scheme := range map[string]Scheme{"lz4": LZ4, "zstd": Zstd} {
		c := &stockColumn{Type: "f4", Metadata: map[string]string{"compression": name, "bss": "on"}}
		c.values = randomBytes(seeded(), 4*8192)
		for at := 3; at < len(c.values); at += 4 {
			c.values[at] = 0xC0
		}
		writeWithStock(t, c)
		// These shrink more, so they fit in the place of stock's.
		ours := sentences(3000, 1).data[:500]
		ours = bytes.Repeat(ours, len(c.values)/len(ours)+1)[:len(c.values)]
		for _, chunk := range c.chunks() {
			split, err := Decompress(nil, chunk.buffer(0), scheme, 4*chunk.count)
			require.NoError(t, err)
			joined := make([]byte, len(split))
			JoinBytes(joined, split, 4)
			require.Equal(t, c.values[4*chunk.first:][:4*chunk.count], joined)
			SplitBytes(split, ours[4*chunk.first:][:4*chunk.count], 4)
			chunk.replaceBuffer(t, Compress(nil, split, scheme, 0))
		}
		require.Equal(t, ours, c.readWithStock(t))
	}
}

func (c column) at(i int) []byte { return c.data[c.offsets[i]:c.offsets[i+1]] }

func (c column) lines() (lines []byte) {
	for i := range len(c.offsets) - 1 {
		lines = append(append(lines, c.at(i)...), '\n')
	}
	return lines
}

func (c *stockColumn) symbolTable(t *testing.T) []byte {
	magic := bytes.LastIndex(c.file, binary.LittleEndian.AppendUint32(nil, fsstMagic))
	require.Positive(t, magic, "stock did not choose FSST")
	return c.file[magic-4:][:fsstTableBytes]
}

func (c *stockColumn) codes() column {
	codes := newColumn()
	for _, chunk := range c.chunks() {
		offsets := viewAs[uint32](chunk.buffer(0))
		for i := range chunk.count {
			codes.add(chunk.buffer(0)[offsets[i]:offsets[i+1]])
		}
	}
	return codes
}

func TestWeDecodeStockFSSTAndCompressAsWell(t *testing.T) {
	short, long := sentences(20000, 6), sentences(4000, 60)
	texts := []column{
		short,
		columnOf(4000, func(i int) []byte { return long.at(i)[:min(250, len(long.at(i)))] }),
		columnOf(20000, func(i int) []byte {
			return fmt.Appendf(nil, "https://example.com/%.9s/%x?page=%d", short.at(i), i*7919, i%50)
		}),
	}
	var columns []*stockColumn
	for _, text := range texts {
		columns = append(columns, &stockColumn{Type: "text", values: text.lines()})
	}
	writeWithStock(t, columns...)
	for i, text := range texts {
		eachKernel(func(string) {
			decoded, err := columns[i].codes().decoded(columns[i].symbolTable(t))
			require.NoError(t, err)
			require.Equal(t, text, decoded)
		})
		ours, stock := len(text.encoded(text.trained()).data), len(columns[i].codes().data)
		t.Logf("%d bytes became %d, and with stock %d", len(text.data), ours, stock)
		require.LessOrEqual(t, ours, stock)
	}
}

func TestStockDecodesOurFSST(t *testing.T) {
	prose := sentences(5000, 6)
	text := columnOf(5000, func(i int) []byte {
		switch i % 20 {
		case 0:
			return nil
		case 1:
			return fmt.Appendf(nil, "\x00%c", 300+i) // rare bytes, which are escaped
		default:
			return prose.at(i)
		}
	})
	// Stock writes longer strings, which leaves room for ours in each chunk.
	longer := columnOf(5000, func(i int) []byte { return slices.Concat(text.at(i), prose.at(i)) })
	c, encoder := &stockColumn{Type: "text", values: longer.lines()}, text.trained()
	writeWithStock(t, c)
	copy(c.symbolTable(t), encoder.Table())
	for _, chunk := range c.chunks() {
		header := 4 * (chunk.count + 1)
		buffer, offsets := encoder.Append(make([]byte, header), []int{header}, text.data, text.offsets[chunk.first:][:chunk.count+1])
		for i, offset := range offsets {
			binary.LittleEndian.PutUint32(buffer[4*i:], uint32(offset))
		}
		chunk.replaceBuffer(t, append(buffer, make([]byte, -len(buffer)&3)...))
	}
	require.Equal(t, text.lines(), c.readWithStock(t))
}
