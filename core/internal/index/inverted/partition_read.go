package inverted

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
)

// storedColumn is a column to read.
type storedColumn struct {
	leaf   *batch.Leaf
	column *file.Column
}

func openColumn(f *indexfile.File, name string) (s storedColumn, err error) {
	if s.leaf, err = f.Leaf(name); err == nil {
		s.column, err = f.Column(s.leaf)
	}
	return s, err
}

// read replaces a batch with rows [from, to).
func (s storedColumn) read(ctx context.Context, cursor *file.Cursor, into *batch.Batch, from, to int) error {
	into.Reset(s.leaf)
	cursor.Open(ctx, s.column, s.leaf)
	if err := cursor.Seek(from); err != nil {
		return err
	}
	defer into.Flatten()
	return cursor.ReadAll(into, to-from)
}

func readOnlyValue(ctx context.Context, f *indexfile.File, name string) ([]byte, error) {
	s, err := openColumn(f, name)
	if err != nil {
		return nil, err
	}
	if f.Rows != 1 {
		return nil, corrupt(f, "it has %d rows and not one", f.Rows)
	}
	var decoded batch.Batch
	err = s.read(ctx, new(file.Cursor), &decoded, 0, 1)
	return decoded.Data, err
}

// eachCount passes a uint32 column to use, some rows at a time.
func eachCount(ctx context.Context, f *indexfile.File, name string, use func(row int, counts []uint32)) error {
	s, err := openColumn(f, name)
	if err != nil {
		return err
	}
	w := parallel.Worker{PageBytes: 256 << 10}
	return w.EachFixed(ctx, s.column, s.leaf, 0, f.Rows, func(row int, values []byte) error {
		use(row, buf.View[uint32](values))
		return nil
	})
}

// partition is one partition's files, open and known to hold nothing that we do not understand.
type partition struct {
	id                     uint64
	docs, tokens, postings *indexfile.File
}

func openPartition(ctx context.Context, folder indexfile.Folder, id uint64) (_ *partition, err error) {
	p := &partition{id: id}
	open := func(kind string, allowed indexfile.Allowlist) (f *indexfile.File) {
		if err == nil {
			if f, err = folder.Open(ctx, partFile(id, kind)); err == nil {
				err = checkLayout(f, allowed)
			}
		}
		return f
	}
	p.docs, p.tokens, p.postings = open(docsFile, allowedDocs), open(tokensFile, allowedTokens), open(postingsFile, allowedPostings)
	if err == nil && hasColumn(p.postings, streamColumn) && p.postings.Schema.Metadata[streamCodecKey] == nil {
		err = errs.New(errs.Unsupported, "%s: positions without a %s are not supported", p.postings.Name, streamCodecKey)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// eachPartition opens one after another.
func (h *head) eachPartition(ctx context.Context, folder indexfile.Folder, use func(*partition) error) error {
	for _, id := range h.partitions {
		p, err := openPartition(ctx, folder, id)
		if err == nil {
			err = use(p)
			p.close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hasColumn(f *indexfile.File, name string) bool {
	_, err := f.Leaf(name)
	return err == nil
}

func (p *partition) close() {
	for _, f := range []*indexfile.File{p.docs, p.tokens, p.postings} {
		if f != nil {
			f.Close()
		}
	}
}

func (p *partition) blockFormat() blockFormat {
	metadata := p.postings.Schema.Metadata
	format := blockFormat{size: smallBlock, varintTail: string(metadata[tailKey]) == varintTail}
	if string(metadata[blockSizeKey]) == "256" {
		format.size = largeBlock
	}
	return format
}
