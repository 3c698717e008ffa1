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

// verifyBytes is the most that is held of each side at a time: little enough to stay in a core's cache.
const verifyBytes = 256 << 10

// verify reads the sources and the outputs back, and fails at a value in which they differ.
func (r *run) verify(ctx context.Context, outputs []Output) (err error) {
	// This also takes the fields that the outputs have no column for.
	r.selection, err = scan.Select(r.Schema.Roots)
	if err == nil && r.Shuffle != nil {
		err = r.verifyShuffled(ctx, outputs)
	}
	for i, first := 0, 0; i < len(outputs) && err == nil && r.Shuffle == nil; i++ {
		err = r.verifyOutput(ctx, outputs[i], first)
		first += int(outputs[i].Rows)
	}
	if err != nil {
		return fmt.Errorf("the new files failed verification: %w", err)
	}
	return nil
}

func (r *run) asSource(written Output) Source {
	return Source{Rows: written.Rows, Files: []SourceFile{{
		Store: r.Table, Path: path.Join(dataFolder, written.Name), Size: written.Size, Fields: written.Fields, Columns: written.Columns,
	}}}
}

// checkDamage finds what a comparison of levels does not show, but a reader of one leaf alone would see.
func checkDamage(ctx context.Context, copied *scan.Fragment) error {
	faults, err := copied.Damage(ctx)
	if err == nil && len(faults) > 0 {
		return faults[0]
	}
	return err
}

// verifyOutput takes the output whose first row is a given one of the rewrite's live rows.
func (r *run) verifyOutput(ctx context.Context, written Output, first int) error {
	copied, err := r.selection.Open(ctx, new(r.asSource(written)))
	if err != nil {
		return err
	}
	defer copied.Close()
	if err := checkDamage(ctx, copied); err != nil {
		return err
	}
	for from, to := first, first+int(written.Rows); from < to; {
		ranges, cost, end := r.nextStripe(from, to)
		if err := r.open.Acquire(ctx, cost); err != nil {
			return err
		}
		err := r.verifyStripe(ctx, ranges, copied, from-first)
		r.open.Release(cost)
		if from = end; err != nil {
			return err
		}
	}
	return nil
}

// verifyStripe compares some sources with the rows of an output from one on, a leaf on each thread.
func (r *run) verifyStripe(ctx context.Context, ranges []sourceRange, copied *scan.Fragment, row int) error {
	defer r.closeRanges(ranges)
	if err := r.openRanges(ctx, ranges); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		for i := 0; i < len(r.selection.Leaves) && err == nil; i++ {
			err = r.start(ctx, group, func(space *workspace) error {
				v := &leafVerifier{workspace: space, leaf: r.selection.Leaves[i], maxBytes: min(r.PageBytes, verifyBytes)}
				return v.run(ctx, ranges, copied, row)
			})
		}
		return err
	})
	return group.Wait()
}

// leafVerifier reads the sources of one leaf through its workspace, and an output through a cursor of its own.
type leafVerifier struct {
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

func (v *leafVerifier) run(ctx context.Context, ranges []sourceRange, copied *scan.Fragment, row int) (err error) {
	defer v.new.Close()
	if v.new.Column, err = copied.Column(v.leaf); err != nil {
		return err
	}
	if v.matched = row * v.leaf.Fanout; v.new.Column.Stored != nil {
		v.cursor.Open(ctx, v.new.Column.Stored, v.leaf)
		err = v.cursor.Seek(v.matched)
	}
	for i := 0; i < len(ranges) && err == nil; i++ {
		err = v.verifyRange(ctx, ranges[i])
	}
	return err
}

var errDiffers = errors.New("the rows differ")

func (v *leafVerifier) verifyRange(ctx context.Context, p sourceRange) (err error) {
	defer v.old.Close()
	if v.old.Column, err = p.fragment.Column(v.leaf); err != nil {
		return err
	}
	first := v.matched / v.leaf.Fanout
	v.batch.Reset(v.leaf)
	if err = v.reader.Read(ctx, v.old.Column, p.from, p.to, &v.batch, v.maxBytes, func() error { return v.verifyBatch(ctx) }); err == nil {
		err = v.verifyBatch(ctx)
	}
	if !errors.Is(err, errDiffers) {
		return err
	}
	row, oldName := v.matched/v.leaf.Fanout, "a fragment that has no file for it"
	if stored := v.old.Column.Stored; stored != nil {
		oldName = stored.File.Name
	}
	written := v.new.Column.Fragment.Files[0]
	return errs.New(errs.Corrupt, "column %q differs between row %d of %s and its copy, row %d of %s", v.leaf.Field.Path(),
		offsetOf(p.source, p.source.LiveBefore(p.from)+row-first), oldName, row, written.Store.Location(written.Path))
}

// verifyBatch takes the source's rows out of the workspace.
func (v *leafVerifier) verifyBatch(ctx context.Context) (err error) {
	comparison := batch.Comparison{Want: &v.batch, SameBlob: func(want, got []byte) (bool, error) { return v.sameBlob(ctx, want, got) }}
	for same := true; err == nil && comparison.Matched() < v.batch.Rows; {
		if err = v.readOutput(v.batch.Rows - comparison.Matched()); err == nil {
			same, err = comparison.Next(&v.got)
		}
		if err == nil && !same {
			err = errDiffers
		}
	}
	v.matched += comparison.Matched()
	v.batch.Reset(v.leaf)
	return err
}

func (v *leafVerifier) readOutput(rows int) (err error) {
	if v.got.Reset(v.leaf); v.new.Column.Stored == nil {
		v.got.AppendNulls(rows)
	} else {
		_, err = v.cursor.Read(&v.got, rows, 2*v.maxBytes)
	}
	return err
}

func (v *leafVerifier) sameBlob(ctx context.Context, want, got []byte) (bool, error) {
	oldKind, oldWhere := splitBlob(v.leaf, want)
	newKind, newWhere := splitBlob(v.leaf, got)
	switch size := le.Uint64(oldWhere[8:]); {
	case isReference(oldKind):
		return bytes.Equal(withBase(bytes.Clone(want), v.old.Column.Holder), got), nil
	case oldKind != newKind || size != le.Uint64(newWhere[8:]):
		return false, nil
	case v.leaf.Blob == batch.BlobV2 && oldKind == inlineBlob && size == 0:
		return (le.Uint64(oldWhere) == 0) == (le.Uint64(newWhere) == 0), nil
	}
	old, err := v.old.Open(ctx, want)
	if err != nil {
		return false, err
	}
	copied, err := v.new.Open(ctx, got)
	if err != nil {
		return false, err
	}
	return v.sameBytes(ctx, [2]io.Reader{old, copied}, old.Size())
}

func (v *leafVerifier) sameBytes(ctx context.Context, sides [2]io.Reader, size int64) (bool, error) {
	for ; size > 0 && ctx.Err() == nil; size -= verifyBytes {
		for i, side := range sides {
			if v.buffers[i] == nil {
				v.buffers[i] = make([]byte, verifyBytes)
			}
			v.buffers[i] = v.buffers[i][:min(size, verifyBytes)]
			if _, err := io.ReadFull(side, v.buffers[i]); err != nil {
				return false, err
			}
		}
		if !bytes.Equal(v.buffers[0], v.buffers[1]) {
			return false, nil
		}
	}
	return true, ctx.Err()
}
