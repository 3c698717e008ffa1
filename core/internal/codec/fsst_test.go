package codec

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

type column struct {
	data    []byte
	offsets []int
}

func newColumn() column { return column{[]byte{}, []int{0}} }

func (c *column) add(text []byte) {
	c.data = append(c.data, text...)
	c.offsets = append(c.offsets, len(c.data))
}

func columnOf(count int, text func(i int) []byte) column {
	c := newColumn()
	for i := range count {
		c.add(text(i))
	}
	return c
}

// sentences draws words as prose does, from a Zipf distribution.
func sentences(count, meanWords int) column {
	random, vocabulary := seeded(), make([][]byte, 5000)
	for i := range vocabulary {
		for range 2 + random.IntN(8) {
			vocabulary[i] = append(vocabulary[i], "etaoinshrdlucmfwyp"[random.IntN(18)])
		}
	}
	zipf := rand.NewZipf(random, 1.2, 1, 1<<50)
	return columnOf(count, func(int) []byte {
		words := make([][]byte, 1+random.IntN(2*meanWords-1))
		for i := range words {
			words[i] = vocabulary[zipf.Uint64()%uint64(len(vocabulary))]
		}
		return bytes.Join(words, []byte(" "))
	})
}

func (c column) trained() *FSSTEncoder {
	var encoder FSSTEncoder
	encoder.Train(c.data, c.offsets)
	return &encoder
}

func (c column) encoded(encoder *FSSTEncoder) column {
	codes := newColumn()
	codes.data, codes.offsets = encoder.Append(codes.data, codes.offsets, c.data, c.offsets)
	return codes
}

func (c column) decoded(table []byte) (text column, err error) {
	var decoder FSSTDecoder
	if err := decoder.Reset(table); err != nil {
		return text, err
	}
	text = newColumn()
	text.data, text.offsets, err = decoder.Append(text.data, text.offsets, c.data, c.offsets)
	return text, err
}

func requireRoundTrip(t *testing.T, encoder *FSSTEncoder, text column) {
	var results []column
	eachKernel(func(kernel string) {
		codes := column{guarded(t, text.data), text.offsets}.encoded(encoder)
		decoded, err := column{guarded(t, codes.data), codes.offsets}.decoded(encoder.Table())
		require.NoError(t, err, kernel)
		require.Equal(t, text, decoded, kernel)
		results = append(results, codes)
		require.Equal(t, results[0], codes, "every CPU writes the same bytes")
	})
}

func TestFSSTRoundTrip(t *testing.T) {
	random, prose := seeded(), sentences(3000, 6)
	columns := map[string]column{
		"none":         newColumn(),
		"all empty":    columnOf(40000, func(int) []byte { return nil }),
		"mostly empty": columnOf(40000, func(i int) []byte { return prose.data[:i%50/49*30] }),
		"dense ends":   columnOf(40000, func(i int) []byte { return []byte("\x01")[:i%9/8] }),
		"only escapes": columnOf(3, func(int) []byte { return bytes.Repeat([]byte{1}, batchBytes-1) }),
		"short":        prose,
		"huge":         sentences(8, 9000),
		"batch edges":  columnOf(12, func(i int) []byte { return prose.data[:(batchBytes-3+i/2)*(1+i%2)] }),
		"zeros":        columnOf(900, func(i int) []byte { return make([]byte, i%70) }),
		"random":       columnOf(900, func(i int) []byte { return randomBytes(random, i%90) }),
		"unicode":      columnOf(900, func(i int) []byte { return bytes.Repeat([]byte("žluťoučký 馬 🐎"), i%9) }),
		"marks":        columnOf(900, func(i int) []byte { return []byte("ab\xff\xff\xfeab\xfe\xff")[i%5 : 5+i%4] }),
		"one mark": columnOf(3000, func(i int) []byte {
			return append([]byte("\xff")[:i/1500-i/1501], prose.data[i:i+40]...)
		}),
	}
	for name, text := range columns {
		t.Run(name, func(t *testing.T) {
			requireRoundTrip(t, text.trained(), text)
			requireRoundTrip(t, prose.trained(), text)
			requireRoundTrip(t, newColumn().trained(), text)
		})
	}
}

func TestFSSTAppendsPartOfAColumn(t *testing.T) {
	text := sentences(2000, 6)
	encoder := text.trained()
	forEachKernel(t, func(t *testing.T) {
		var decoder FSSTDecoder
		require.NoError(t, decoder.Reset(encoder.Table()))
		codes, decoded := newColumn(), newColumn()
		for first, count := 0, 0; first < 2000; first, count = first+count, min(count+7, 2000-first-count) {
			codes.data, codes.offsets = encoder.Append(codes.data, codes.offsets, text.data, text.offsets[first:][:count+1])
			var err error
			decoded.data, decoded.offsets, err = decoder.Append(decoded.data, decoded.offsets, codes.data, codes.offsets[first:])
			require.NoError(t, err)
		}
		require.Equal(t, text, decoded)
	})
}

func TestFSSTStaysWithinItsDestination(t *testing.T) {
	text := sentences(100, 6)
	encoder := text.trained()
	codes := text.encoded(encoder)
	var decoder FSSTDecoder
	require.NoError(t, decoder.Reset(encoder.Table()))
	for room := 0; room < 8*len(codes.data)+200; room += 13 {
		encoded, _ := encoder.Append(guarded(t, make([]byte, room))[:0], nil, text.data, text.offsets)
		require.Equal(t, codes.data, encoded)
		decoded, _, err := decoder.Append(guarded(t, make([]byte, room))[:0], nil, codes.data, codes.offsets)
		require.NoError(t, err)
		require.Equal(t, text.data, decoded)
	}
}

func TestFSSTGrowsItsDestinationModestly(t *testing.T) {
	text := sentences(20000, 30)
	encoder := text.trained()
	codes := text.encoded(encoder)
	decoded, err := codes.decoded(encoder.Table())
	require.NoError(t, err)
	require.Less(t, cap(codes.data), len(codes.data)*3/2)
	require.Less(t, cap(decoded.data), len(decoded.data)*3/2)
}

func TestFSSTTrainingForgetsEarlierStrings(t *testing.T) {
	text, reused := sentences(5000, 6), columnOf(99, func(i int) []byte { return make([]byte, i) }).trained()
	reused.Train(text.data, text.offsets)
	require.Equal(t, text.trained().Table(), reused.Table())
	require.Equal(t, text.encoded(text.trained()), text.encoded(reused))
}

func TestFSSTDisabledTableMeansRawValues(t *testing.T) {
	table := sentences(9, 6).trained().Table()
	table[3] = 0
	decoded, err := column{[]byte("..ab\xffc."), []int{2, 5, 5, 6}}.decoded(table)
	require.NoError(t, err)
	require.Equal(t, column{[]byte("ab\xffc"), []int{0, 3, 3, 4}}, decoded)
}

func tableOf(symbols ...symbol) []byte { return (&FSSTEncoder{symbols: symbols}).Table() }

func TestDamagedFSST(t *testing.T) {
	table := tableOf(symbol{'a', 1})
	noMagic := slices.Clone(table)
	noMagic[5]++
	forEachKernel(t, func(t *testing.T) {
		for cause, damaged := range map[string]struct {
			table []byte
			codes column
		}{
			"not 2312":          {table[:2311], newColumn()},
			"magic":             {noMagic, newColumn()},
			"length 0":          {tableOf(symbol{'a', 0}), newColumn()},
			"length 9":          {tableOf(symbol{'a', 9}), newColumn()},
			"code 1 is not":     {table, column{[]byte{0, 1}, []int{0, 2}}},
			"ends in an escape": {table, column{[]byte{0, 255, 0}, []int{0, 2, 3}}},
		} {
			_, err := damaged.codes.decoded(damaged.table)
			requireCorrupt(t, err, cause)
		}
	})
}

// cut divides data into strings with the given lengths, and a last one with the rest.
func cut(data, lengths []byte) column {
	c := newColumn()
	for _, length := range lengths {
		size := min(int(length), len(data))
		c.add(data[:size])
		data = data[size:]
	}
	c.add(data)
	return c
}

func FuzzFSSTDecode(f *testing.F) {
	text := sentences(200, 6)
	encoder := text.trained()
	f.Add(encoder.Table(), text.encoded(encoder).data, []byte{3, 0, 40})
	f.Add(tableOf(symbol{'a', 8}), []byte{0, 255, 255, 255, 1, 0}, []byte{3})
	f.Fuzz(func(t *testing.T, table, data, lengths []byte) {
		codes := cut(data, lengths)
		codes.data = guarded(t, codes.data)
		var results []any
		eachKernel(func(string) {
			decoded, err := codes.decoded(table)
			if results = append(results, decoded); err != nil {
				results[len(results)-1] = err.Error()
			}
			require.Equal(t, results[0], results[len(results)-1])
		})
	})
}

func FuzzFSSTRoundTrip(f *testing.F) {
	f.Add(sentences(20, 6).data, []byte{3, 0, 40})
	f.Add([]byte("\xfe\xff\x00"), []byte{1})
	f.Fuzz(func(t *testing.T, data, lengths []byte) {
		requireRoundTrip(t, cut(data[:len(data)/2], nil).trained(), cut(data, lengths))
	})
}
