package btree

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// joinRanges copies the pages of each range. It reads their values only if rows were dropped, which moves the bounds.
func joinRanges(ctx context.Context, job *segment.Remap, ranges []indexfile.Folder) (written segment.Written, _ error) {
	old, err := open(ctx, job.From)
	if err != nil {
		return written, err
	}
	defer old.close()
	out, err := job.To.Create(ctx, pagesName, old.pages.Version, old.pages.Leaves, old.pages.Size)
	if err != nil {
		return written, err
	}
	rows, err := rowrefs.JoinFiles(ctx, job.Budget, ranges, pagesName, out, func(int, *indexfile.File) error { return nil })
	if err != nil {
		return written, err
	}
	writeLookup := (&remapper{Remap: job, stored: old}).copyLookup
	if rows < old.pages.Rows {
		writeLookup = func(ctx context.Context, w *parallel.Worker) error {
			bounds := &lookup{leaves: old.lookup.Leaves, pageRows: old.pageRows}
			for _, each := range ranges {
				if err := bounds.noteFile(ctx, w, each); err != nil {
					return err
				}
			}
			return bounds.write(ctx, job.To, old.lookup.Version, old.lookup.Schema.Metadata)
		}
	}
	return segment.Written{Details: job.From.Details, Version: job.From.Version}, finish(ctx, job.Budget, out, rows, writeLookup)
}

func (l *lookup) noteFile(ctx context.Context, w *parallel.Worker, folder indexfile.Folder) error {
	pages, err := folder.Open(ctx, pagesName)
	if err != nil {
		return err
	}
	defer pages.Close()
	noted := l.extend(pages.Rows)
	return pages.Each(ctx, w, pages.Leaves[0], func(values *batch.Batch) error {
		noted.note(values)
		return nil
	})
}
