package file

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

var allVersions = []Version{V2_0, V2_1, V2_2}

type sample struct {
	name  string
	field node
	value valueMaker
	rows  int
	// These name a part that the description of some page must have, in format 2.0 and in 2.2.
	array, layout string
}

var columnSamples = []sample{
	{"noise", of("double"), noise, 3000, "Flat", "Flat"},
	{"small numbers", of("int32"), smallNumbers, 3000, "Flat", "InlineBitpacking"},
	{"runs", of("int16"), longRuns, 3000, "Flat", "Rle"},
	{"few numbers", of("int64"), fewLargeNumbers, 3000, "Flat", "General"},
	{"split floats", of("float").with("compression=zstd"), noise, 3000, "Flat", "ByteStreamSplit"},
	{"booleans", of("bool"), flags, 5000, "SomeNulls", "MiniBlock"},
	{"decimals", of("decimal:128:30:2"), noise, 500, "Flat", "MiniBlock"},
	{"nulls", of("null"), nil, 500, "AllNulls", "Constant"},
	{"labels", of("string"), labels, 3000, "Dictionary", "InlineBitpacking"},
	{"dictionary", of("dict:string:int8:false"), labels, 1000, "Dictionary", "MiniBlock"},
	{"short text", of("string"), prose(0, 12), 3000, "Binary", "Fsst"},
	{"text that asks for FSST", of("string").with("compression=fsst"), prose(5, 12), 1000, "Fsst", "Fsst"},
	{"text that asks for LZ4", of("large_string").with("compression=lz4"), prose(0, 12), 1000, "Compression", "General"},
	{"long text", of("string"), prose(60, 90), 300, "Binary", "FullZip"},
	{"wide binaries", of("binary"), noiseOfAbout(400), 300, "Binary", "FullZip"},
	{"huge binaries", of("large_binary"), noiseOfAbout(40_000), 5, "Binary", "General"},
	{"narrow vectors", of("fixed_size_list:float:4"), noise, 1000, "Vector", "Vector"},
	{"wide vectors", of("fixed_size_list:float:96"), noise, 300, "Vector", "FullZip"},
	{"vectors of booleans", of("fixed_size_list:bool:11"), flags, 500, "Vector", "Vector"},
	{"lists", of("list", of("int32")), smallNumbers, 3000, "Flat", "OutOfLineBitpacking"},
	{"lists of lists", of("large_list", of("list", of("string"))), labels, 1000, "Dictionary", "MiniBlock"},
	{"lists of wide vectors", of("list", of("fixed_size_list:float:96")), noise, 200, "Vector", "FullZip"},
	{"lists of wide binaries", of("list", of("binary")), noiseOfAbout(300), 200, "Binary", "FullZip"},
	{"structs and lists", of("struct", of("list.struct", of("struct", of("int64")))), noise, 1000, "Flat", "MiniBlock"},
	{"packed structs", of("struct", of("int32"), of("double")).with("packed=true"), noise, 1000, "PackedStruct", "PackedStruct"},
	{"packed text", of("struct", of("int32"), of("string")).with("packed=true"), numberAndText, 500, "", "VariablePackedStruct"},
	{"maps", of("map", of("struct", of("string"))), labels, 500, "", "MiniBlock"},
	{"fixed lists of structs", of("fixed_size_list:struct:3", of("struct", of("int8"))), noise, 500, "", "MiniBlock"},
	{"legacy blobs", of("large_binary").with("blob=true"), noise, 500, "PackedStruct", "Blob"},
}

// batches makes three that differ in size and in their share of nulls.
func (s sample) batches(leaf *batch.Leaf, version Version, random *rand.Rand) (batches []*batch.Batch) {
	g := &generator{Rand: random, leaf: leaf, value: s.value, nullStructs: version.Features().NullStructs}
	for _, nulls := range []float64{0, 0.15, []float64{0.01, 0.9, 1}[random.IntN(3)]} {
		g.nulls = nulls
		batches = append(batches, g.batch(s.rows+random.IntN(s.rows)))
	}
	return batches
}

// eachSample runs a test for every sample in every version that can hold it.
func eachSample(t *testing.T, test func(t *testing.T, s sample, leaf *batch.Leaf, version Version)) {
	for _, s := range columnSamples {
		for _, version := range allVersions {
			if leaf := s.field.leaf(t); version.Check(leaf) == nil {
				t.Run(s.name+"/"+version.String(), func(t *testing.T) { test(t, s, leaf, version) })
			}
		}
	}
}

// partsOf names the messages that describe a column's pages.
func partsOf(column *Column) (names []string) {
	var visit func(protoreflect.Message)
	visit = func(message protoreflect.Message) {
		names = append(names, string(message.Descriptor().Name()))
		for field, value := range message.Range {
			if field.Message() != nil && !field.IsList() {
				visit(value.Message())
			}
		}
	}
	for _, page := range column.Pages {
		visit(page.Array.ProtoReflect())
		visit(page.Layout.ProtoReflect())
	}
	return names
}

func TestBatchesComeBackFromTheirPages(t *testing.T) {
	// One of each serves every column, as in a rewrite, so no state may carry over.
	var encoder Encoder
	var cursor Cursor
	var got batch.Batch
	eachSample(t, func(t *testing.T, s sample, leaf *batch.Leaf, version Version) {
		for seed := range uint64(2) {
			random := rand.New(rand.NewPCG(seed, 1))
			column, want := writeBatches(t, version, &encoder, s.batches(leaf, version, random)...)
			requireSameRows(t, want, readRows(t, column, leaf))
			if part, ok := map[Version]string{V2_0: s.array, V2_2: s.layout}[version]; ok {
				assert.Contains(t, partsOf(column), part)
			}

			cursor.Open(t.Context(), column, leaf)
			for range 8 {
				from := random.IntN(len(want))
				got.Reset(leaf)
				require.NoError(t, cursor.Seek(from))
				n, err := cursor.Read(&got, 1+random.IntN(len(want)-from), 1<<random.IntN(16))
				require.NoError(t, err)
				require.Positive(t, n)
				requireSameRows(t, want[from:from+n], describeRows(&got))
			}
		}
	})
}

func TestRowsSurviveAChangeOfFormat(t *testing.T) {
	var encoder Encoder
	var cursor Cursor
	eachSample(t, func(t *testing.T, s sample, leaf *batch.Leaf, from Version) {
		to := allVersions[(int(from)+1)%len(allVersions)]
		if to.Check(leaf) != nil {
			return
		}
		source, want := writeBatches(t, from, &encoder, s.batches(leaf, V2_0, rand.New(rand.NewPCG(1, 2)))...)
		// The batch goes on as it was decoded, which for a dictionary page is as keys.
		var b batch.Batch
		b.Reset(leaf)
		cursor.Open(t.Context(), source, leaf)
		require.NoError(t, cursor.ReadAll(&b, source.Rows()))
		column := writeColumn(t, to, leaf, len(want)/leaf.Fanout, func(w *Writer) {
			require.NoError(t, w.NewPageWriter(leaf).Write(&encoder, &b))
		})
		requireSameRows(t, want, readRows(t, column, leaf))
	})
}

func TestCopiedPagesKeepTheirRowsAndEncoding(t *testing.T) {
	var cursor Cursor
	copied := 0
	eachSample(t, func(t *testing.T, s sample, leaf *batch.Leaf, version Version) {
		source, want := writeBatches(t, version, new(Encoder), s.batches(leaf, version, rand.New(rand.NewPCG(1, 3)))...)
		can, err := source.CanCopyTo(leaf, version)
		require.NoError(t, err)
		require.Equal(t, leaf.Blob == batch.NoBlob && (version != V2_0 || leaf.MaxRep == 0), can)
		if !can {
			return
		}
		column := writeColumn(t, version, leaf, len(want)/leaf.Fanout, func(w *Writer) {
			out := w.NewPageWriter(leaf)
			for i := range source.Pages {
				require.NoError(t, out.Copy(&cursor, &source.Pages[i]))
			}
		})
		requireSameRows(t, want, readRows(t, column, leaf))
		for i, page := range column.Pages {
			assert.True(t, proto.Equal(source.Pages[i].Encoding, page.Encoding))
			assert.Equal(t, source.Pages[i].Bytes(), page.Bytes())
		}
		copied++
	})
	assert.Greater(t, copied, 2*len(columnSamples))
}

func TestPagesAreNotCopiedToAnotherVersionOrOtherHints(t *testing.T) {
	leaf := of("string").with("compression=zstd").leaf(t)
	column, _ := writeBatches(t, V2_1, new(Encoder), (&generator{Rand: rand.New(rand.NewPCG(1, 4)), leaf: leaf, value: labels}).batch(10))
	canCopy := func(leaf *batch.Leaf, version Version) bool {
		can, err := column.CanCopyTo(leaf, version)
		require.NoError(t, err)
		return can
	}
	assert.True(t, canCopy(leaf, V2_1))
	assert.False(t, canCopy(leaf, V2_2))
	assert.False(t, canCopy(of("string").leaf(t), V2_1))
	assert.False(t, canCopy(of("string").with("compression=lz4").leaf(t), V2_1))
}

// randomRuns keeps and drops runs of rows in turn. Some are long enough to be read straight into the output.
func randomRuns(random *rand.Rand, rows int) (runs [][2]int) {
	for from := random.IntN(3); from < rows; {
		to := min(rows, from+1+random.IntN([]int{3, 150}[random.IntN(2)]))
		runs, from = append(runs, [2]int{from, to}), to+1+random.IntN(5)
	}
	return runs
}

func TestSplicingEqualsReencoding(t *testing.T) {
	var encoder Encoder
	var cursor Cursor
	wideText := of("string").with("compression=zstd")
	for _, c := range []struct {
		sample
		versions []Version
	}{
		{sample{name: "binaries", field: of("binary"), value: noiseOfAbout(400)}, allVersions},
		{sample{name: "compressed text", field: wideText, value: prose(60, 90)}, allVersions[1:]},
		{sample{name: "vectors", field: of("fixed_size_list:float:96"), value: noise}, allVersions[1:]},
		{sample{name: "lists of vectors", field: of("list", of("fixed_size_list:float:96")), value: noise}, allVersions[1:]},
		{sample{name: "lists of binaries", field: of("list", of("binary")), value: noiseOfAbout(300)}, allVersions[1:]},
	} {
		for _, version := range c.versions {
			for seed, nulls := range []float64{0, 0.2} {
				t.Run(fmt.Sprint(c.name, "/", version, "/", nulls), func(t *testing.T) {
					leaf, random := c.field.leaf(t), rand.New(rand.NewPCG(uint64(seed), 5))
					g := &generator{Rand: random, leaf: leaf, value: c.value, nulls: nulls}
					var parts []PageRows
					var want []string
					kept := g.batch(0)
					for range 3 {
						source, rows := writeBatches(t, version, &encoder, g.batch(400))
						page, runs := &source.Pages[0], randomRuns(random, len(rows))
						parts = append(parts, PageRows{page, func(yield func(int, int) bool) {
							for i := 0; i < len(runs) && yield(runs[i][0], runs[i][1]); i++ {
							}
						}})
						require.True(t, page.Splices && parts[0].Page.SplicesWith(page))
						cursor.Open(t.Context(), source, leaf)
						for _, run := range runs {
							want = append(want, rows[run[0]:run[1]]...)
							require.NoError(t, cursor.Seek(run[0]))
							require.NoError(t, cursor.ReadAll(kept, run[1]-run[0]))
						}
					}
					spliced := writeColumn(t, version, leaf, len(want), func(w *Writer) {
						require.NoError(t, w.NewPageWriter(leaf).Splice(&cursor, &encoder, parts))
					})
					requireSameRows(t, want, readRows(t, spliced, leaf))
					reencoded, rows := writeBatches(t, version, &encoder, kept)
					requireSameRows(t, want, rows)
					require.Len(t, spliced.Pages, 1)
					assert.Equal(t, reencoded.Bytes(), spliced.Bytes())
					assert.True(t, proto.Equal(reencoded.Pages[0].Encoding, spliced.Pages[0].Encoding))
				})
			}
		}
	}
}

func TestPagesWithOtherLevelsDoNotSplice(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(1, 6)), leaf: of("binary").leaf(t), value: noiseOfAbout(400)}
	full := g.batch(50)
	g.nulls = 0.5
	column, _ := writeBatches(t, V2_2, new(Encoder), full, g.batch(50))
	require.True(t, column.Pages[0].Splices && column.Pages[1].Splices)
	assert.False(t, column.Pages[0].SplicesWith(&column.Pages[1]))
}

func TestAFileWithMissingRowsIsNotFinished(t *testing.T) {
	leaf := of("int8").leaf(t)
	sink, err := NewSink(t.Context(), &memoryFile{}, "test", 0, budget.New(1, budget.MinLimit).Blocks)
	require.NoError(t, err)
	writer := NewWriter(sink, V2_2, []*batch.Leaf{leaf})
	g := &generator{Rand: rand.New(rand.NewPCG(1, 7)), leaf: leaf, value: noise}
	require.NoError(t, writer.NewPageWriter(leaf).Write(new(Encoder), g.batch(9)))
	assert.ErrorContains(t, writer.Finish(10, nil), "got 9 rows of 10")
}
