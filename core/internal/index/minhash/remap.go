package minhash

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// remap keeps the documents in their order, so the bands stay sorted and only close up over those that go.
func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	documents, err := remapSignatures(ctx, job)
	if err == nil {
		err = remapBands(ctx, job, documents)
	}
	return segment.Written{Details: job.From.Details, Version: job.From.Version}, err
}

func corrupt(f *indexfile.File, why string) error {
	return errs.New(errs.Corrupt, "%s: corrupt file: %s", f.Name, why)
}

const unknownDocument = "it names a document that has no signature"

// openSignatures returns a file that the caller closes.
func openSignatures(ctx context.Context, s *segment.Segment) (*indexfile.File, error) {
	f, err := signaturesOf(s).Open(ctx, s.Folder)
	if err == nil && f.Leaves[1].Width == 0 {
		f.Close()
		return nil, corrupt(f, "its signatures are not of a fixed size")
	}
	return f, err
}

func checkDocumentCount(bands *indexfile.File, documents int) error {
	if counted, err := bands.MetadataCount(documentsKey); err != nil || counted != documents {
		return corrupt(bands, "it does not count the documents that have signatures")
	}
	return nil
}

func remapSignatures(ctx context.Context, job *segment.Remap) (*rowrefs.Survivors, error) {
	from, err := openSignatures(ctx, job.From)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := job.To.Create(ctx, signaturesOf(job.From).Name, from.Version, from.Leaves, from.Size)
	if err != nil {
		return nil, err
	}
	documents, err := rowrefs.RemapColumn(ctx, job.Budget, from, from.Leaves[0], to, job.Addresses.MapAll)
	if err != nil {
		return nil, err
	}
	if err := documents.KeepColumn(ctx, job.Budget, from, from.Leaves[1], to); err != nil {
		return nil, err
	}
	return documents, to.Finish(uint64(documents.Kept), from.Schema.Metadata)
}

func readPageTable(bands *indexfile.File) (pageRows int, table []byte, err error) {
	if pageRows, err = bands.MetadataCount(pageRowsKey); err != nil {
		return 0, nil, err
	}
	index, err := bands.MetadataCount(pageTableKey)
	if err != nil {
		return 0, nil, err
	}
	if table, err = bands.GlobalBuffer(index); err != nil {
		return 0, nil, err
	}
	if pageRows == 0 || len(table) != 8*(bands.Rows/pageRows+min(bands.Rows%pageRows, 1)) {
		return 0, nil, corrupt(bands, "its page table does not fit its rows")
	}
	return pageRows, table, nil
}

// bandWriter writes the bands of the documents that are left, under their new numbers.
type bandWriter struct {
	documents *rowrefs.Survivors
	from      *indexfile.File
	to        *file.Writer

	rows, pageRows int
	// pageTable has the last key of each page of pageRows rows.
	pageTable []byte
	page      batch.Batch
}

func remapBands(ctx context.Context, job *segment.Remap, documents *rowrefs.Survivors) (err error) {
	b := &bandWriter{documents: documents}
	if b.from, err = bandsFile.Open(ctx, job.From.Folder); err != nil {
		return err
	}
	defer b.from.Close()
	if err := checkDocumentCount(b.from, documents.Rows); err != nil {
		return err
	}
	if b.pageRows, b.pageTable, err = readPageTable(b.from); err != nil {
		return err
	}
	if b.to, err = job.To.Create(ctx, bandsFile.Name, b.from.Version, b.from.Leaves, b.from.Size); err != nil {
		return err
	}
	if documents.Kept == documents.Rows {
		b.rows, err = b.from.Rows, parallel.Run(ctx, job.Budget, len(b.from.Leaves), b.copyColumn)
	} else {
		err = parallel.Run(ctx, job.Budget, 1, b.filter)
	}
	if err != nil {
		return err
	}
	return finishBands(b.to, b.rows, documents.Kept, b.pageTable, b.from.Schema.Metadata)
}

func finishBands(to *file.Writer, rows, documents int, pageTable []byte, metadata map[string][]byte) error {
	index, err := to.AddGlobalBuffer(pageTable)
	if err != nil {
		return err
	}
	metadata = maps.Clone(metadata)
	metadata[pageTableKey], metadata[documentsKey] = []byte(strconv.Itoa(index)), []byte(strconv.Itoa(documents))
	return to.Finish(uint64(rows), metadata)
}

func (b *bandWriter) copyColumn(ctx context.Context, w *parallel.Worker, i int) error {
	column, err := b.from.Column(b.from.Leaves[i])
	if err != nil {
		return err
	}
	return w.CopyColumn(ctx, column, b.from.Leaves[i], b.to)
}

func (b *bandWriter) filter(ctx context.Context, w *parallel.Worker, _ int) (err error) {
	leaves := b.from.Leaves
	var columns [2]*file.Column
	for i := range columns {
		if columns[i], err = b.from.Column(leaves[i]); err != nil {
			return err
		}
	}
	var cursor file.Cursor
	var documents batch.Batch
	cursor.Open(ctx, columns[1], leaves[1])
	b.pageTable = nil
	return w.EachFixed(ctx, columns[0], leaves[0], 0, b.from.Rows, func(_ int, keys []byte) error {
		documents.Reset(leaves[1])
		if err := cursor.ReadAll(&documents, len(keys)/8); err != nil {
			return err
		}
		documents.Flatten()
		numbers := buf.View[uint32](documents.Data)
		if int(slices.Max(numbers)) >= b.documents.Rows || slices.ContainsFunc(documents.Def, func(def uint16) bool { return def != 0 }) {
			return corrupt(b.from, unknownDocument)
		}
		return b.write(&w.Encoder, buf.View[uint64](keys), numbers)
	})
}

func (b *bandWriter) write(encoder *file.Encoder, keys []uint64, documents []uint32) error {
	kept := 0
	for i, document := range documents {
		if b.documents.Has(int(document)) {
			keys[kept], documents[kept] = keys[i], uint32(b.documents.Before(int(document)))
			kept++
		}
	}
	b.notePages(keys[:kept])
	for i, values := range [][]byte{buf.Bytes(keys[:kept]), buf.Bytes(documents[:kept])} {
		b.page.Reset(b.from.Leaves[i])
		b.page.AppendFixed(values)
		if err := b.to.NewPageWriter(b.page.Leaf).Write(encoder, &b.page); err != nil {
			return err
		}
	}
	return nil
}

// notePages extends the page table over further keys. A part-filled page's entry is replaced as it fills.
func (b *bandWriter) notePages(keys []uint64) {
	for len(keys) > 0 {
		n := min(len(keys), b.pageRows-b.rows%b.pageRows)
		b.pageTable = binary.LittleEndian.AppendUint64(b.pageTable[:8*(b.rows/b.pageRows)], keys[n-1])
		keys, b.rows = keys[n:], b.rows+n
	}
}
