package file

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// node declares a field. Its hints are key=value pairs, without their prefix.
type node struct {
	logicalType string
	hints       []string
	children    []node
}

func of(logicalType string, children ...node) node {
	return node{logicalType: logicalType, children: children}
}

func (n node) with(hints ...string) node {
	n.hints = hints
	return n
}

func (n node) appendFields(fields []*pb.Field, parent int32) []*pb.Field {
	id := int32(len(fields))
	field := &pb.Field{Id: id, ParentId: parent, Name: fmt.Sprint("f", id), LogicalType: n.logicalType, Nullable: true, Metadata: map[string][]byte{}}
	for _, hint := range n.hints {
		key, value, _ := strings.Cut(hint, "=")
		field.Metadata[batch.HintPrefix+key] = []byte(value)
	}
	fields = append(fields, field)
	for _, child := range n.children {
		fields = child.appendFields(fields, id)
	}
	return fields
}

// leaf takes a field that has only one.
func (n node) leaf(t *testing.T) *batch.Leaf {
	fields, err := schema.New(n.appendFields(nil, -1), nil)
	require.NoError(t, err)
	leaves, err := batch.Leaves(fields.Roots)
	require.NoError(t, err)
	require.Len(t, leaves, 1)
	return leaves[0]
}

// A valueMaker fills in, or replaces, a zeroed value of the leaf's width.
type valueMaker func(random *rand.Rand, slot int, value []byte) []byte

func noise(random *rand.Rand, _ int, value []byte) []byte {
	for i := range value {
		value[i] = byte(random.Uint32())
	}
	return value
}

func flags(random *rand.Rand, _ int, value []byte) []byte {
	for i := range value {
		value[i] = byte(random.IntN(2))
	}
	return value
}

func smallNumbers(random *rand.Rand, _ int, value []byte) []byte {
	value[0] = byte(random.IntN(50))
	return value
}

func longRuns(_ *rand.Rand, slot int, value []byte) []byte {
	value[len(value)-1] = byte(slot / 200)
	return value
}

func fewLargeNumbers(random *rand.Rand, _ int, value []byte) []byte {
	value[len(value)-1] = byte(random.IntN(9))
	return value
}

func labels(random *rand.Rand, _ int, _ []byte) []byte {
	return fmt.Append(nil, "label ", random.IntN(20))
}

func prose(fewestWords, mostWords int) valueMaker {
	words := strings.Fields("a page holds the levels and values of one leaf column")
	return func(random *rand.Rand, _ int, value []byte) []byte {
		for range fewestWords + random.IntN(mostWords-fewestWords+1) {
			value = append(append(value, words[random.IntN(len(words))]...), ' ')
		}
		return value
	}
}

func noiseOfAbout(size int) valueMaker {
	return func(random *rand.Rand, slot int, _ []byte) []byte {
		return noise(random, slot, make([]byte, size+random.IntN(size)))
	}
}

// numberAndText is a packed struct of a 32-bit number and a string.
func numberAndText(random *rand.Rand, slot int, _ []byte) []byte {
	text := prose(0, 5)(random, slot, nil)
	return append(le.AppendUint32(le.AppendUint32(nil, random.Uint32()), uint32(len(text))), text...)
}

// generator makes the rows of a leaf.
type generator struct {
	*rand.Rand
	leaf  *batch.Leaf
	value valueMaker
	// nulls is the chance that a field is null, or that a list is empty.
	nulls       float64
	nullStructs bool
}

func (g *generator) batch(rows int) *batch.Batch {
	b := &batch.Batch{}
	b.Reset(g.leaf)
	for b.Rows = 0; b.Rows < rows*g.leaf.Fanout; b.Rows++ {
		g.field(b, 0, g.leaf.MaxRep, g.leaf.MaxRep)
	}
	if batch.CountAbove(b.Def, 0) == 0 {
		b.Def = nil
	}
	return b
}

// field adds one value of the field at a depth. rep is that of its first level, and lists counts those from it on.
func (g *generator) field(b *batch.Batch, depth int, rep, lists uint16) {
	field, null := g.leaf.Path[depth], g.leaf.NullDef(depth)
	mayBeNull := field.Kind != schema.FixedStructList && (g.nullStructs || !field.IsStruct())
	switch {
	case field.Kind == schema.Null || mayBeNull && g.Float64() < g.nulls:
		g.level(b, rep, null)
	case field == g.leaf.Field:
		g.level(b, rep, 0)
	case !field.IsList():
		g.field(b, depth+1, rep, lists)
	case g.Float64() < g.nulls:
		g.level(b, rep, null+1)
	default:
		for range 1 + g.IntN(3) {
			g.field(b, depth+1, rep, lists-1)
			rep = lists - 1
		}
	}
}

func (g *generator) level(b *batch.Batch, rep, def uint16) {
	shape := &g.leaf.Shape
	if b.Def = append(b.Def, def); g.leaf.MaxRep > 0 {
		b.Rep = append(b.Rep, rep)
	}
	if def > 0 {
		if def <= g.leaf.VisibleDef {
			b.AddBlanks(shape, 1)
		}
		return
	}
	b.Add(shape, g.value(g.Rand, b.Count, make([]byte, shape.Width)))
	if len(shape.Dimensions) == 1 && !shape.IsBool() && g.Float64() < g.nulls {
		valid := slices.Repeat([]byte{1}, shape.Dimensions[0])
		valid[g.IntN(len(valid))] = 0
		b.SetItemFlags(shape, b.Count-1, 0, valid)
	}
}

// describeRows spells out each row, leaving out what lies under a null.
func describeRows(b *batch.Batch) (rows []string) {
	b.Flatten()
	leaf, slot := b.Leaf, 0
	for level := range b.Levels() {
		var rep, def uint16
		if leaf.MaxRep > 0 {
			rep = b.Rep[level]
		}
		if len(b.Def) > 0 {
			def = b.Def[level]
		}
		text := []byte{byte(rep), byte(def)}
		if def == 0 {
			value := b.At(&leaf.Shape, slot)
			text = append(le.AppendUint32(text, uint32(len(value))), value...)
			if len(b.ItemValid) > 0 {
				if valid := b.AppendItemFlags(nil, &leaf.Shape, slot, slot+1, 0); slices.Contains(valid, 0) {
					text = append(text, valid...)
				}
			}
		}
		if def <= leaf.VisibleDef {
			slot++
		}
		if rep == leaf.MaxRep {
			rows = append(rows, "")
		}
		rows[len(rows)-1] += string(text)
	}
	return rows
}

func requireSameRows(t *testing.T, want, got []string) {
	t.Helper()
	require.Equal(t, len(want), len(got), "rows")
	for row := range want {
		if want[row] != got[row] {
			require.Equal(t, []byte(want[row]), []byte(got[row]), "row %d", row)
		}
	}
}

// memoryFile is a store with one file.
type memoryFile struct {
	store.Store
	mu   sync.Mutex
	data []byte
}

func (*memoryFile) Location(path string) string { return path }
func (*memoryFile) Commit(int64) error          { return nil }
func (*memoryFile) Abort()                      {}

func (m *memoryFile) Create(context.Context, string, int64) (store.Writer, error) { return m, nil }

func (m *memoryFile) Open(context.Context, string) (store.Reader, error) {
	return &sourceBytes{bytes.NewReader(m.data), m.data}, nil
}

func (m *memoryFile) WritePart(part store.Part, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	buf.Extend(&m.data, max(0, int(part.Position)+len(data)-len(m.data)))
	copy(m.data[part.Position:], data)
	return nil
}

// writeColumn makes a file of one leaf, whose pages fill adds, and opens it.
func writeColumn(t *testing.T, version Version, leaf *batch.Leaf, rows int, fill func(*Writer)) *Column {
	t.Helper()
	stored, leaves := &memoryFile{}, []*batch.Leaf{leaf}
	sink, err := NewSink(t.Context(), stored, "test", 0, budget.New(1, budget.MinLimit).Blocks)
	require.NoError(t, err)
	writer := NewWriter(sink, version, leaves)
	fill(writer)
	require.NoError(t, writer.Finish(uint64(rows), nil))

	f, err := Open(t.Context(), stored, "test", writer.Size())
	require.NoError(t, err)
	require.Equal(t, version, f.Version)
	fields := ColumnFields(leaves, version)
	column, err := f.Column(leaf, uint64(rows), func(field *schema.Field) int { return slices.Index(fields, field) })
	require.NoError(t, err)
	return column
}

// writeBatches returns the rows that it wrote, too. It writes the last batch first, which must make no difference.
func writeBatches(t *testing.T, version Version, encoder *Encoder, batches ...*batch.Batch) (_ *Column, rows []string) {
	t.Helper()
	leaf := batches[0].Leaf
	for _, b := range batches {
		rows = append(rows, describeRows(b)...)
	}
	return writeColumn(t, version, leaf, len(rows)/leaf.Fanout, func(w *Writer) {
		outs := make([]*PageWriter, len(batches))
		for i := range outs {
			outs[i] = w.NewPageWriter(leaf)
		}
		for i, b := range slices.Backward(batches) {
			require.NoError(t, outs[i].Write(encoder, b))
		}
	}), rows
}

func readRows(t *testing.T, column *Column, leaf *batch.Leaf) []string {
	t.Helper()
	var cursor Cursor
	var b batch.Batch
	cursor.Open(t.Context(), column, leaf)
	b.Reset(leaf)
	require.NoError(t, cursor.ReadAll(&b, column.Rows()))
	return describeRows(&b)
}
