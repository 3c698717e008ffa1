package rewrite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// compareBytes is the most that is held of each side at a time: little enough to stay in a core's cache.
const compareBytes = 256 << 10

// compare reads the sources and the outputs back, and fails at a value in which they differ.
func (r *run) compare(ctx context.Context, outputs []Output) (err error) {
	// This also takes the fields that the outputs have no column for.
	r.selection, err = scan.Select(r.Schema.Roots)
	for i, first := 0, 0; i < len(outputs) && err == nil; i++ {
		err = r.compareOutput(ctx, outputs[i], first)
		first += int(outputs[i].Rows)
	}
	if err != nil {
		return fmt.Errorf("the new files failed verification: %w", err)
	}
	return nil
}

// compareOutput takes the output whose first row is a given one of the rewrite's live rows.
func (r *run) compareOutput(ctx context.Context, written Output, first int) error {
	copied, err := r.selection.Open(ctx, &Source{Rows: written.Rows, Files: []SourceFile{{
		Store: r.Table, Path: path.Join(dataFolder, written.Name), Size: written.Size, Fields: written.Fields, Columns: written.Columns,
	}}})
	if err != nil {
		return err
	}
	defer copied.Close()
	// The levels that are compared below do not show this, but a reader of one leaf alone would see it.
	if faults, err := copied.Damage(ctx); err != nil {
		return err
	} else if len(faults) > 0 {
		return faults[0]
	}
	for from, to := first, first+int(written.Rows); from < to; {
		pieces, cost, end := r.nextStripe(from, to)
		if err := r.open.Acquire(ctx, cost); err != nil {
			return err
		}
		err := r.compareStripe(ctx, pieces, copied, from-first)
		r.open.Release(cost)
		if from = end; err != nil {
			return err
		}
	}
	return nil
}

// compareStripe compares some sources with the rows of an output from one on, a leaf on each thread.
func (r *run) compareStripe(ctx context.Context, pieces []piece, copied *scan.Fragment, row int) error {
	defer r.closePieces(pieces)
	if err := r.openPieces(ctx, pieces); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		for i := 0; i < len(r.selection.Leaves) && err == nil; i++ {
			err = r.start(ctx, group, func(space *workspace) error {
				c := &leafComparison{workspace: space, leaf: r.selection.Leaves[i], maxBytes: min(r.PageBytes, compareBytes)}
				return c.run(ctx, pieces, copied, row)
			})
		}
		return err
	})
	return group.Wait()
}

// leafComparison reads the sources of one leaf through its workspace, and an output through a cursor of its own.
type leafComparison struct {
	*workspace
	leaf     *batch.Leaf
	maxBytes int
	old, new Payloads
	cursor   file.Cursor
	got      batch.Batch
	// matched counts the leaf's rows in the output that lie before the next to compare.
	matched int
	buffers [2][]byte
}

func (c *leafComparison) run(ctx context.Context, pieces []piece, copied *scan.Fragment, row int) (err error) {
	defer c.new.Close()
	if c.new.Column, err = copied.Column(c.leaf); err != nil {
		return err
	}
	if c.matched = row * c.leaf.Fanout; c.new.Column.Stored != nil {
		c.cursor.Open(ctx, c.new.Column.Stored, c.leaf)
		err = c.cursor.Seek(c.matched)
	}
	for i := 0; i < len(pieces) && err == nil; i++ {
		err = c.comparePiece(ctx, pieces[i])
	}
	return err
}

var errDiffers = errors.New("the rows differ")

func (c *leafComparison) comparePiece(ctx context.Context, p piece) (err error) {
	defer c.old.Close()
	if c.old.Column, err = p.fragment.Column(c.leaf); err != nil {
		return err
	}
	first := c.matched / c.leaf.Fanout
	c.batch.Reset(c.leaf)
	if err = c.reader.Read(ctx, c.old.Column, p.from, p.to, &c.batch, c.maxBytes, func() error { return c.compareBatch(ctx) }); err == nil {
		err = c.compareBatch(ctx)
	}
	if !errors.Is(err, errDiffers) {
		return err
	}
	row, oldName := c.matched/c.leaf.Fanout, "a fragment that has no file for it"
	if stored := c.old.Column.Stored; stored != nil {
		oldName = stored.File.Name
	}
	written := c.new.Column.Fragment.Files[0]
	return errs.New(errs.Corrupt, "column %q differs between row %d of %s and its copy, row %d of %s", c.leaf.Field.Path(),
		offsetOf(p.source, p.source.LiveBefore(p.from)+row-first), oldName, row, written.Store.Location(written.Path))
}

// compareBatch takes the source's rows out of the workspace.
func (c *leafComparison) compareBatch(ctx context.Context) (err error) {
	comparison := batch.Comparison{Want: &c.batch, SameBlob: func(want, got []byte) (bool, error) { return c.sameBlob(ctx, want, got) }}
	for same := true; err == nil && comparison.Matched() < c.batch.Rows; {
		if err = c.readOutput(c.batch.Rows - comparison.Matched()); err == nil {
			same, err = comparison.Next(&c.got)
		}
		if err == nil && !same {
			err = errDiffers
		}
	}
	c.matched += comparison.Matched()
	c.batch.Reset(c.leaf)
	return err
}

func (c *leafComparison) readOutput(rows int) (err error) {
	if c.got.Reset(c.leaf); c.new.Column.Stored == nil {
		c.got.AppendNulls(rows)
	} else {
		_, err = c.cursor.Read(&c.got, rows, 2*c.maxBytes)
	}
	return err
}

func (c *leafComparison) sameBlob(ctx context.Context, want, got []byte) (bool, error) {
	oldKind, oldWhere := splitBlob(c.leaf, want)
	newKind, newWhere := splitBlob(c.leaf, got)
	switch size := le.Uint64(oldWhere[8:]); {
	case isReference(oldKind):
		return bytes.Equal(withBase(bytes.Clone(want), c.old.Column.Holder), got), nil
	case oldKind != newKind || size != le.Uint64(newWhere[8:]):
		return false, nil
	case c.leaf.Blob == batch.BlobV2 && oldKind == inlineBlob && size == 0:
		return (le.Uint64(oldWhere) == 0) == (le.Uint64(newWhere) == 0), nil
	}
	old, err := c.old.Open(ctx, want)
	if err != nil {
		return false, err
	}
	copied, err := c.new.Open(ctx, got)
	if err != nil {
		return false, err
	}
	return c.sameBytes(ctx, [2]io.Reader{old, copied}, old.Size())
}

func (c *leafComparison) sameBytes(ctx context.Context, sides [2]io.Reader, size int64) (bool, error) {
	for ; size > 0 && ctx.Err() == nil; size -= compareBytes {
		for i, side := range sides {
			if c.buffers[i] == nil {
				c.buffers[i] = make([]byte, compareBytes)
			}
			c.buffers[i] = c.buffers[i][:min(size, compareBytes)]
			if _, err := io.ReadFull(side, c.buffers[i]); err != nil {
				return false, err
			}
		}
		if !bytes.Equal(c.buffers[0], c.buffers[1]) {
			return false, nil
		}
	}
	return true, ctx.Err()
}
