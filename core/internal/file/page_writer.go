package file

import (
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	v20 "github.com/lancecompact/lancecompact/core/internal/file/v20"
	v21 "github.com/lancecompact/lancecompact/core/internal/file/v21"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Encoder turns batches into pages. It holds scratch memory, so a goroutine keeps one. The zero value is ready.
type Encoder struct {
	// NoNumberDictionaries is for numbers that are sorted or distinct, where a dictionary only costs time.
	NoNumberDictionaries bool

	// Zstd, if set, stands in for codec.Compress on values that are compressed one by one.
	Zstd func(dst, value []byte) []byte

	arrays  v20.Encoder
	layouts v21.Encoder
}

// Capacity is roughly the bytes that the encoder holds on to.
func (e *Encoder) Capacity() int { return e.arrays.Capacity() + e.layouts.Capacity() }

func (e *Encoder) encode(b *batch.Batch, version Version, emit func(pages.Encoded) error) error {
	if version.hasArrayPages() {
		return e.arrays.Encode(b, emit)
	}
	options := v21.Options{Features: version.Features().Layouts, Zstd: e.Zstd}
	options.NumberDictionaries = options.NumberDictionaries && !e.NoNumberDictionaries
	return e.layouts.Encode(b, options, emit)
}

// PageWriter appends the pages of consecutive rows of one leaf. One goroutine at a time uses it.
type PageWriter struct {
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

// NewPageWriter returns one whose rows follow those of the leaf's earlier ones, whenever they are written.
func (w *Writer) NewPageWriter(leaf *batch.Leaf) *PageWriter {
	w.pageWritersMu.Lock()
	defer w.pageWritersMu.Unlock()
	added := &PageWriter{writer: w, leaf: leaf}
	w.pageWriters[leaf] = append(w.pageWriters[leaf], added)
	return added
}

// Write encodes a batch as the next page, or pages. It may flatten the batch.
// Lance 15 refuses a page that ends inside a fixed-size list of structs, so the batch must not.
func (w *PageWriter) Write(e *Encoder, b *batch.Batch) error {
	if b.Rows == 0 {
		return nil
	}
	if b.Rows%w.leaf.Fanout != 0 {
		return pages.Unsupported("column %q: a row with more distinct values than its dictionary's keys can count", w.leaf.Field.Path())
	}
	if err := e.encode(b, w.writer.Version, w.addEncoded); err != nil {
		return fmt.Errorf("writing column %q: %w", w.leaf.Field.Path(), err)
	}
	w.rows += b.Rows
	return nil
}

func (w *PageWriter) addEncoded(page pages.Encoded) error {
	return w.addPage(page, sizesOf(page.Buffers), func(out *Range, i int) error { return out.Put(page.Buffers[i]) })
}

func sizesOf(buffers [][]byte) []int64 {
	sizes := make([]int64, len(buffers))
	for i, buffer := range buffers {
		sizes[i] = int64(len(buffer))
	}
	return sizes
}

// addPage reserves one range for a page's buffers, and has put fill each in turn. The store may copy the runs.
func (w *PageWriter) addPage(page pages.Encoded, sizes []int64, put func(*Range, int) error, runs ...sourceRun) error {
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
	out := w.writer.reserve(total, bufferAlignment, runs)
	entry := &pb.PageEntry{Rows: uint64(page.Rows), Encoding: slotOf(page.Encoding)}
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
	w.pages = append(w.pages, writtenPage{column: w.writer.columnOf[page.Field], entry: entry, items: page.Items})
	w.writer.metadataBytes.Add(int64(len(page.Encoding.Value)) + pageOverhead)
	return out.err
}
