package minhash

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	// bandPageRows is how many keys an entry of the page table stands for.
	bandPageRows = 4096
	// pieceBytes bounds the signatures that a thread holds.
	pieceBytes = 2 << 20
)

var uncompressed = map[string][]byte{batch.HintPrefix + "compression": []byte("none")}

// builder writes the signatures as they come, and keeps their keys until it can sort them all.
type builder struct {
	*segment.Build
	*parameters
	metadata map[string][]byte
	out      *file.Writer
	scratch  *extsort.Scratch
	threads  []thread

	mutex     sync.Mutex
	documents int
	pieces    []*piece
}

// piece is where the scratch has the keys of some documents.
type piece struct {
	at           int64
	first, count int
}

// thread has documents that are yet to be written.
type thread struct {
	signer
	rows, keys []uint64
	signatures []uint16
}

func build(ctx context.Context, job *segment.Build) (written segment.Written, err error) {
	b := &builder{Build: job, scratch: extsort.NewScratch(job.Budget.Blocks, job.MemoryBytes/4), threads: make([]thread, job.Budget.Workers)}
	defer b.scratch.Close()
	if b.parameters, err = parseParameters(job.Parameters); err != nil {
		return written, err
	}
	if written.Details, err = b.details(); err != nil {
		return written, err
	}
	if job.ByAddressFrom(release.V15); job.Readers.Oldest >= release.V15 {
		written.Version = addressVersion
	}
	b.metadata = map[string][]byte{detailsKey: hex.AppendEncode(nil, written.Details), versionKey: strconv.AppendInt(nil, int64(written.Version), 10)}
	job.Stages.Begin("compute_signatures", work.Rows, 0)
	if err := b.writeSignatures(ctx, written); err != nil {
		return written, err
	}
	job.Stages.Begin("write_bands", work.Files, 1)
	return written, b.writeBands(ctx)
}

func (b *builder) writeSignatures(ctx context.Context, like segment.Written) error {
	inputs, rest, err := b.ChooseInputs(ctx, func(s *segment.Segment) (bool, error) {
		theirs, err := parsedParameters(ctx, s)
		if err != nil {
			return false, err
		}
		details, err := theirs.details()
		return bytes.Equal(details, like.Details) && b.NamesRowsLike(s, addressVersion), cmp.Or(err, checkRemap(ctx, s))
	})
	if err == nil {
		err = b.createSignatures(ctx, signaturesFiles[like.Version])
	}
	for i := 0; i < len(inputs) && err == nil; i++ {
		err = b.takeSegment(ctx, inputs[i])
	}
	rows := *b.Rows
	if rows.Fragments = rest; err == nil {
		err = b.takeRows(ctx, &rows)
	}
	if err != nil {
		return err
	}
	return b.out.Finish(uint64(b.documents), b.metadata)
}

func (b *builder) createSignatures(ctx context.Context, layout *indexfile.Layout) error {
	signature := indexfile.Column{Name: "signature", Type: fmt.Sprint("fixed_size_list:uint16:", b.Hashes), Metadata: maps.Clone(uncompressed)}
	signature.Metadata[batch.HintPrefix+"structural-encoding"] = []byte("fullzip")
	leaves, err := indexfile.Leaves(layout.Columns[0], signature)
	if err != nil {
		return err
	}
	all := permutations(int(b.Hashes))
	for i := range b.threads {
		b.threads[i].signer = signer{parameters: b.parameters, permutations: all}
	}
	b.out, err = b.To.Create(ctx, layout.Name, b.To.Version, leaves, int64(b.Rows.LiveRows())*int64(8+2*b.Hashes))
	return err
}

func (b *builder) pieceRows() int {
	return max(1, min(pieceBytes, b.Budget.PageBytes)/int(2*b.Hashes+8*b.Bands))
}

func (b *builder) takeRows(ctx context.Context, rows *rowscan.Rows) error {
	spans := rows.Spans(b.Budget.Workers)
	return parallel.Run(ctx, b.Budget, len(spans), func(ctx context.Context, w *parallel.Worker, i int) error {
		t := &b.threads[w.Index]
		if t.speller == nil {
			t.speller = analysis.NewSpeller(b.tokenizer.Options(b.Readers.Oldest), b.Budget.PageBytes)
		}
		err := rows.ScanSpan(ctx, w, spans[i], func(chunk *rowscan.Chunk) error {
			return chunk.EachValue(func(row int, text []byte) (err error) {
				before := len(t.signatures)
				if t.signatures, err = t.appendSignature(t.signatures, text); err != nil {
					return segment.RefusingRows(fmt.Errorf("the row with id %d: %w", chunk.IDs[row], err))
				} else if len(t.signatures) > before {
					t.rows = append(t.rows, chunk.IDs[row])
				}
				if len(t.rows) < b.pieceRows() {
					return nil
				}
				return cmp.Or(b.flush(w), ctx.Err())
			})
		})
		if err != nil {
			return err
		}
		return b.flush(w)
	})
}

func (b *builder) takeSegment(ctx context.Context, input segment.CopiedInput) error {
	from, err := openSignatures(ctx, input.Segment)
	if err != nil {
		return err
	}
	defer from.Close()
	if from.Leaves[1].Width != 2*int(b.Hashes) {
		return corrupt(from, "its signatures are not of the size that its details say")
	}
	step := b.pieceRows()
	return parallel.Run(ctx, b.Budget, (from.Rows+step-1)/step, func(ctx context.Context, w *parallel.Worker, i int) error {
		t, first := &b.threads[w.Index], i*step
		err := from.EachFixed(ctx, w, from.Leaves[0], first, min(first+step, from.Rows), func(_ int, rows []byte) error {
			t.rows = append(t.rows, buf.View[uint64](rows)...)
			return nil
		})
		if err != nil {
			return err
		}
		input.Map(t.rows)
		err = from.EachFixed(ctx, w, from.Leaves[1], first, first+len(t.rows), func(row int, signatures []byte) error {
			for signature := range slices.Chunk(buf.View[uint16](signatures), int(b.Hashes)) {
				if row++; t.rows[row-1-first] != rowmap.Gone {
					t.signatures = append(t.signatures, signature...)
				}
			}
			return nil
		})
		if t.rows = slices.DeleteFunc(t.rows, func(row uint64) bool { return row == rowmap.Gone }); err != nil {
			return err
		}
		return b.flush(w)
	})
}

// flush gives a thread's documents the next numbers.
func (b *builder) flush(w *parallel.Worker) (err error) {
	t, leaves := &b.threads[w.Index], b.out.Leaves
	if len(t.rows) == 0 {
		return nil
	}
	b.mutex.Lock()
	own := &piece{first: b.documents, count: len(t.rows)}
	rows, signatures := b.out.NewPageWriter(leaves[0]), b.out.NewPageWriter(leaves[1])
	b.documents, b.pieces = b.documents+own.count, append(b.pieces, own)
	b.mutex.Unlock()
	if own.first+own.count > math.MaxUint32 {
		return errs.New(errs.Invalid, "a MINHASHLSH segment holds at most %d rows: set max_rows_per_segment, or build it in parts", math.MaxUint32)
	}
	t.keys = t.appendKeys(t.keys[:0], t.signatures)
	own.at, err = b.scratch.Put(buf.Bytes(t.keys))
	err = cmp.Or(err, w.WriteFixed(rows, leaves[0], buf.Bytes(t.rows)), w.WriteFixed(signatures, leaves[1], buf.Bytes(t.signatures)))
	t.rows, t.signatures = t.rows[:0], t.signatures[:0]
	return err
}

// sortKeys feeds them in order of document, which equal ones keep.
func (b *builder) sortKeys(ctx context.Context, leaf *batch.Leaf) (*rowscan.Sorted, error) {
	var feeds []rowscan.Feed
	for group := range slices.Chunk(b.pieces, max(1, len(b.pieces)/(2*b.Budget.Workers))) {
		feeds = append(feeds, func(ctx context.Context, w *parallel.Worker, add rowscan.AddRows) error {
			for _, each := range group {
				count := each.count * int(b.Bands)
				w.Batch.Reset(leaf)
				w.Batch.Rows, w.Batch.Count, w.Batch.Data, w.IDs = count, count, slices.Grow(w.Batch.Data, 8*count)[:8*count], w.IDs[:0]
				for document := range each.count {
					for range b.Bands {
						w.IDs = append(w.IDs, uint64(each.first+document))
					}
				}
				if err := cmp.Or(b.scratch.Get(w.Batch.Data, each.at), ctx.Err()); err != nil {
					return err
				} else if err := add(&w.Batch, w.IDs); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return new(rowscan.Rows).Sort(ctx, b.Budget, b.MemoryBytes*3/4, extsort.Order{Kind: extsort.Unsigned, Width: 8}, feeds...)
}

func (b *builder) writeBands(ctx context.Context) error {
	columns := slices.Clone(bandsFile.Columns)
	columns[0].Metadata, columns[1].Metadata = uncompressed, uncompressed
	leaves, err := indexfile.Leaves(columns...)
	if err != nil {
		return err
	}
	sorted, err := b.sortKeys(ctx, leaves[0])
	if err != nil {
		return err
	}
	defer sorted.Close()
	total, done := b.documents*int(b.Bands), 0
	out, err := b.To.Create(ctx, bandsFile.Name, b.To.Version, leaves, 12*int64(total))
	if err != nil {
		return err
	}
	lastKeys := make([]uint64, (total+bandPageRows-1)/bandPageRows)
	err = sorted.Each(ctx, leaves[0], func(rows int) rowscan.PieceWriter {
		first, keyPages, documentPages := done, out.NewPageWriter(leaves[0]), out.NewPageWriter(leaves[1])
		done += rows
		return func(w *parallel.Worker, ids []uint64) error {
			keys, documents := buf.View[uint64](w.Batch.Data), buf.View[uint32](buf.Bytes(ids))
			for i, id := range ids {
				if documents[i] = uint32(id); (first+i+1)%bandPageRows == 0 || first+i+1 == total {
					lastKeys[(first+i)/bandPageRows] = keys[i]
				}
			}
			return cmp.Or(w.WriteFixed(keyPages, leaves[0], w.Batch.Data), w.WriteFixed(documentPages, leaves[1], buf.Bytes(documents[:rows])))
		}
	})
	if err != nil {
		return err
	}
	b.metadata[pageRowsKey] = []byte(strconv.Itoa(bandPageRows))
	return finishBands(out, total, b.documents, buf.Bytes(lastKeys), b.metadata)
}
