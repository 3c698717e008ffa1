package rewrite

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file"
)

func (o *output) runJob(ctx context.Context, w *workspace, j job, out *file.PageWriter) error {
	switch j.method {
	case copyPages:
		for _, s := range j.spans {
			if err := out.Copy(&w.reader.Cursor, s.page); err != nil {
				return err
			}
			o.noteProgress(s.rows)
		}
		return nil
	case splice:
		parts := make([]file.PageRows, len(j.spans))
		for i, s := range j.spans {
			parts[i] = s.liveRows()
		}
		defer o.noteProgress(j.rows)
		return out.Splice(&w.reader.Cursor, &w.encoder, parts)
	default:
		return o.reencode(ctx, w, j, out)
	}
}

func (s span) liveRows() file.PageRows {
	return file.PageRows{Page: s.page, Ranges: func(yield func(int, int) bool) {
		for from, to := range s.column.Fragment.Live(s.from, s.to) {
			if !yield(from-s.page.First, to-s.page.First) {
				return
			}
		}
	}}
}

// pageBytes is how many decoded bytes make a page.
func (r *run) pageBytes() int {
	if r.BufferBytes == nil {
		return r.PageBytes
	}
	return int(min(int64(r.PageBytes), max(goodPageBytes, *r.BufferBytes/int64(r.Workers))))
}

func (o *output) reencode(ctx context.Context, w *workspace, j job, out *file.PageWriter) error {
	admitted, err := o.wide.admit(ctx, j.leaf(), j.rowBytes())
	if err != nil {
		return err
	}
	defer admitted.shrinkTo(0)
	leaf, b := j.leaf(), &w.batch
	blobs := blobMover{output: o, batch: b}
	defer blobs.source.Close()
	b.Reset(leaf)
	b.ForPage = true
	defer func() { b.ForPage = false }()
	writePage := func() error {
		if err := blobs.moveNew(ctx); err != nil {
			return err
		}
		admitted.note(b)
		if err := out.Write(&w.encoder, b); err != nil {
			return err
		}
		o.noteProgress(b.Rows / leaf.Fanout)
		b.Reset(leaf)
		blobs.level, blobs.slot = 0, 0
		return nil
	}
	for _, s := range j.spans {
		blobs.switchTo(s.column)
		if err := w.reader.Read(ctx, s.column, s.from, s.to, b, o.pageBytes(), writePage); err != nil {
			return err
		}
		if err := blobs.moveNew(ctx); err != nil {
			return err
		}
	}
	return writePage()
}
