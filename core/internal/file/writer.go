package file

import (
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	v20 "github.com/lancecompact/lancecompact/core/internal/file/v20"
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
	globals       []pages.Extent
	metadataBytes atomic.Int64

	pageWritersMu sync.Mutex
	pageWriters   map[*batch.Leaf][]*PageWriter
}

const columnKindURL = "/lance.encodings.ColumnEncoding"

// pageOverhead is about what a page's entry takes besides its encoding.
const pageOverhead = 64

// NewWriter starts a file for some top-level fields, whose leaves are given.
func NewWriter(sink *Sink, version Version, leaves []*batch.Leaf) *Writer {
	w := &Writer{
		Sink: sink, Version: version, Leaves: leaves, columns: ColumnFields(leaves, version),
		columnOf: map[*schema.Field]int{}, pageWriters: map[*batch.Leaf][]*PageWriter{}, globals: make([]pages.Extent, 1),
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

func slotOf(message *pb.TypedMessage) *pb.EncodingSlot {
	return &pb.EncodingSlot{Place: &pb.EncodingSlot_Inline_{Inline: &pb.EncodingSlot_Inline{Message: message}}}
}

func (w *Writer) putBuffer(data []byte, alignment int64) (pages.Extent, error) {
	out := w.reserve(int64(len(data)), alignment, nil)
	return pages.Extent{Position: out.Position, Size: int64(len(data))}, out.Put(data)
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
	start, columns := w.Size(), make([]pages.Extent, len(entries))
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

func (w *Writer) columnEntries(rows uint64) ([]*pb.ColumnEntry, error) {
	entries := make([]*pb.ColumnEntry, len(w.columns))
	for i, field := range w.columns {
		kind := &pb.ColumnKind{Kind: &pb.ColumnKind_Plain_{Plain: &pb.ColumnKind_Plain{}}}
		if w.Version.hasArrayPages() && field.IsLegacyBlob() {
			kind = &pb.ColumnKind{Kind: &pb.ColumnKind_Blob_{Blob: &pb.ColumnKind_Blob{Inner: kind}}}
		}
		entries[i] = &pb.ColumnEntry{Encoding: slotOf(pages.Typed(columnKindURL, kind))}
	}
	written := make([]v20.Written, len(entries))
	for _, leaf := range w.Leaves {
		leafRows := 0
		for _, part := range w.pageWriters[leaf] {
			leafRows += part.rows
			for _, page := range part.pages {
				if !w.Version.hasArrayPages() {
					page.entry.Priority = written[page.column].Rows
				}
				written[page.column].Rows += page.entry.Rows
				written[page.column].Items += uint64(page.items)
				entries[page.column].Pages = append(entries[page.column].Pages, page.entry)
			}
		}
		if uint64(leafRows) != rows*uint64(leaf.Fanout) {
			return nil, errs.New(errs.Internal, "internal error: column %q got %d rows of %d", leaf.Field.Path(), leafRows, rows)
		}
	}
	if !w.Version.hasArrayPages() {
		return entries, nil
	}
	writtenOf := func(field *schema.Field) v20.Written { return written[w.columnOf[field]] }
	return entries, v20.FinishColumns(w.roots, rows, writtenOf, func(page pages.Encoded) {
		entries[w.columnOf[page.Field]].Pages = []*pb.PageEntry{{Rows: uint64(page.Rows), Encoding: slotOf(page.Encoding)}}
	})
}
