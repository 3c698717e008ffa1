package file

import (
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Writer builds a Lance file in a Sink. Its pages may lie in any order: only the footer puts them in sequence.
type Writer struct {
	*Sink
	Version Version
	Leaves  []*batch.Leaf

	roots []*schema.Field
	// columns has the fields that get a column, in order, and columnOf the reverse.
	columns       []*schema.Field
	columnOf      map[*schema.Field]int
	globals       []extent
	metadataBytes atomic.Int64

	segmentsMu sync.Mutex
	segments   map[*batch.Leaf][]*Segment
}

// pageOverhead is about what a page's entry takes besides its encoding.
const pageOverhead = 64

// NewWriter starts a file for some top-level fields, whose leaves are given.
func NewWriter(sink *Sink, version Version, leaves []*batch.Leaf) *Writer {
	w := &Writer{
		Sink: sink, Version: version, Leaves: leaves, columns: ColumnFields(leaves, version),
		columnOf: map[*schema.Field]int{}, segments: map[*batch.Leaf][]*Segment{}, globals: make([]extent, 1),
	}
	for _, leaf := range leaves {
		if leaf.OwnedFrom == 0 {
			w.roots = append(w.roots, leaf.Path[0])
		}
	}
	for column, field := range w.columns {
		w.columnOf[field] = column
		w.metadataBytes.Add(int64(proto.Size(field.Field)) + pageOverhead)
	}
	return w
}

// ColumnFields lists the fields that get a column, in order: every one with ArrayPages, and otherwise only leaves.
func ColumnFields(leaves []*batch.Leaf, version Version) (fields []*schema.Field) {
	for _, leaf := range leaves {
		if version.hasArrayPages() {
			fields = append(fields, leaf.Path[leaf.OwnedFrom:]...)
		} else {
			fields = append(fields, leaf.Field)
		}
	}
	return fields
}

// FieldIDs returns the id of each column's field.
func (w *Writer) FieldIDs() []int32 {
	ids := make([]int32, len(w.columns))
	for i, field := range w.columns {
		ids[i] = field.Id
	}
	return ids
}

// ExpectedSize is about what the file would take if it were finished now.
func (w *Writer) ExpectedSize() int64 { return w.Size() + w.metadataBytes.Load() + footerBytes }

// Segment is consecutive rows of one leaf. One goroutine at a time writes to it.
type Segment struct {
	writer *Writer
	leaf   *batch.Leaf
	rows   int
	pages  []writtenPage
}

type writtenPage struct {
	column int
	entry  *pb.PageEntry
	// items is what a list's page of format 2.0 holds.
	items int
}

// NewSegment returns a segment whose rows follow those of the leaf's earlier segments.
func (w *Writer) NewSegment(leaf *batch.Leaf) *Segment {
	w.segmentsMu.Lock()
	defer w.segmentsMu.Unlock()
	segment := &Segment{writer: w, leaf: leaf}
	w.segments[leaf] = append(w.segments[leaf], segment)
	return segment
}

func inline(url string, message proto.Message) *pb.EncodingSlot {
	// These messages have no required fields or strings, so they always marshal.
	value, _ := proto.Marshal(message)
	return slotOf(&pb.TypedMessage{TypeUrl: url, Value: value})
}

func slotOf(message *pb.TypedMessage) *pb.EncodingSlot {
	return &pb.EncodingSlot{Place: &pb.EncodingSlot_Inline_{Inline: &pb.EncodingSlot_Inline{Message: message}}}
}

// addPage reserves one range for a page's buffers, and has put fill each in turn. The store may copy the runs.
func (s *Segment) addPage(field *schema.Field, rows int, encoding *pb.EncodingSlot, sizes []int64, put func(*Range, int) error, runs ...cleanRun) error {
	var total int64
	for i, size := range sizes {
		total = buf.RoundUp(total, bufferAlignment)
		for k := range runs {
			if runs[k].buffer == i {
				runs[k].offset += total
			}
		}
		total += size
	}
	out := s.writer.reserve(total, bufferAlignment, runs)
	entry := &pb.PageEntry{Rows: uint64(rows), Encoding: encoding}
	for i, size := range sizes {
		position := buf.RoundUp(out.at, bufferAlignment)
		entry.BufferPositions = append(entry.BufferPositions, uint64(position))
		entry.BufferSizes = append(entry.BufferSizes, uint64(size))
		if err := out.padTo(position); err != nil {
			return err
		}
		if err := put(out, i); err != nil {
			return err
		}
	}
	s.pages = append(s.pages, writtenPage{column: s.writer.columnOf[field], entry: entry})
	s.writer.metadataBytes.Add(int64(len(encoding.GetInline().Message.Value)) + pageOverhead)
	return out.err
}

func (s *Segment) addBuffers(field *schema.Field, rows int, encoding *pb.EncodingSlot, buffers ...[]byte) error {
	sizes := make([]int64, len(buffers))
	for i, buffer := range buffers {
		sizes[i] = int64(len(buffer))
	}
	return s.addPage(field, rows, encoding, sizes, func(out *Range, i int) error { return out.Put(buffers[i]) })
}

func (w *Writer) putBuffer(data []byte, alignment int64) (extent, error) {
	out := w.reserve(int64(len(data)), alignment, nil)
	return extent{out.Position, int64(len(data))}, out.Put(data)
}

// AddGlobalBuffer writes a global buffer and returns its index. Only one goroutine may call it.
func (w *Writer) AddGlobalBuffer(data []byte) (int, error) {
	where, err := w.putBuffer(data, bufferAlignment)
	w.globals = append(w.globals, where)
	return len(w.globals) - 1, err
}

// Finish checks that every leaf has the given rows, writes the footer and commits the file, or removes it.
func (w *Writer) Finish(rows uint64, metadata map[string][]byte) error {
	defer w.Abort()
	entries, err := w.columnEntries(rows)
	if err != nil {
		return err
	}
	header, err := proto.Marshal(&pb.FileHeader{Rows: rows, Schema: &pb.Schema{Fields: storedFields(nil, w.roots), Metadata: metadata}})
	if err != nil {
		return err
	}
	if w.globals[0], err = w.putBuffer(header, bufferAlignment); err != nil {
		return err
	}
	start, columns := w.Size(), make([]extent, len(entries))
	var encoded []byte
	for i, entry := range entries {
		if encoded, err = (proto.MarshalOptions{}).MarshalAppend(encoded[:0], entry); err != nil {
			return err
		}
		if columns[i], err = w.putBuffer(encoded, 1); err != nil {
			return err
		}
	}
	if _, err := w.putBuffer(w.footer(start, columns), 1); err != nil {
		return err
	}
	return w.Commit()
}

func (w *Writer) footer(metadataStart int64, columns []extent) []byte {
	var data []byte
	for _, table := range [][]extent{columns, w.globals} {
		for _, where := range table {
			data = le.AppendUint64(le.AppendUint64(data, uint64(where.position)), uint64(where.size))
		}
	}
	for _, position := range []int64{metadataStart, w.Size(), w.Size() + 16*int64(len(columns))} {
		data = le.AppendUint64(data, uint64(position))
	}
	data = le.AppendUint32(le.AppendUint32(data, uint32(len(w.globals))), uint32(len(columns)))
	number := formats[w.Version].inFooter
	return append(le.AppendUint16(le.AppendUint16(data, uint16(number.major)), uint16(number.minor)), magic...)
}

func (w *Writer) columnEntries(rows uint64) ([]*pb.ColumnEntry, error) {
	entries := make([]*pb.ColumnEntry, len(w.columns))
	for i, field := range w.columns {
		kind := &pb.ColumnKind{Kind: &pb.ColumnKind_Plain_{Plain: &pb.ColumnKind_Plain{}}}
		if w.Version.hasArrayPages() && field.IsLegacyBlob() {
			kind = &pb.ColumnKind{Kind: &pb.ColumnKind_Blob_{Blob: &pb.ColumnKind_Blob{Inner: kind}}}
		}
		entries[i] = &pb.ColumnEntry{Encoding: inline(columnKindURL, kind)}
	}
	pageRows, items := make([]uint64, len(entries)), make([]uint64, len(entries))
	for _, leaf := range w.Leaves {
		leafRows := 0
		for _, segment := range w.segments[leaf] {
			leafRows += segment.rows
			for _, page := range segment.pages {
				if !w.Version.hasArrayPages() {
					page.entry.Priority = pageRows[page.column]
				}
				pageRows[page.column] += page.entry.Rows
				items[page.column] += uint64(page.items)
				entries[page.column].Pages = append(entries[page.column].Pages, page.entry)
			}
		}
		if uint64(leafRows) != rows*uint64(leaf.Fanout) {
			return nil, errs.New(errs.Internal, "internal error: column %q got %d rows of %d", leaf.Field.Path(), leafRows, rows)
		}
	}
	if w.Version.hasArrayPages() {
		return entries, w.completeNesting(entries, rows, pageRows, items)
	}
	return entries, nil
}

// storedFields lists fields as a file's header has them: a version 2 blob appears as its description.
func storedFields(list []*pb.Field, fields []*schema.Field) []*pb.Field {
	for _, field := range fields {
		if !field.IsBlobV2() {
			list = storedFields(append(list, field.Field), field.Children)
			continue
		}
		list = append(list, &pb.Field{
			Name: field.Name, Id: field.Id, ParentId: field.ParentId, LogicalType: "struct", Nullable: field.Nullable,
			Metadata: map[string][]byte{batch.HintPrefix + "blob": []byte("true"), batch.HintPrefix + "packed": []byte("true")},
		})
		for _, child := range [][2]string{
			{"kind", "uint8"}, {"position", "uint64"}, {"size", "uint64"}, {"blob_id", "uint32"}, {"blob_uri", "string"},
		} {
			list = append(list, &pb.Field{Name: child[0], Id: -1, ParentId: -1, LogicalType: child[1]})
		}
	}
	return list
}
