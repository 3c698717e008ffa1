// Package rowscan reads the live values of an indexed column with their addresses and ids, and divides that among threads.
package rowscan

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Rows is the live values of one field in some fragments.
type Rows struct {
	Field *schema.Field
	// Leaf is the field itself, or its items if it is a list. The structs above it add levels.
	Leaf *batch.Leaf
	// Fragments rise by id.
	Fragments []Fragment
	// ByAddress makes a row's id its address, even in a table with stable row ids.
	ByAddress bool
	// Progress, which may be nil, is told of further rows read. Any goroutine calls it.
	Progress func(rows uint64)

	selection *scan.Selection
	// stored is the leaf that is read. derive, unless it is nil, turns its values into those of Leaf.
	stored *batch.Leaf
	derive func(chunk *Chunk, into *batch.Batch) error
	// others are read beside stored.
	others []*batch.Leaf
}

// Derived returns the same rows with other values. derive appends one for each row of a chunk, or else gives the
// chunk other Addresses and IDs.
func (r *Rows) Derived(leaf *batch.Leaf, derive func(chunk *Chunk, into *batch.Batch) error) *Rows {
	derived := *r
	derived.Field, derived.Leaf, derived.derive = leaf.Field, leaf, derive
	return &derived
}

// Of returns the same rows, whose chunks have the values of some leaf fields under Field: the first's, and Others.
func (r *Rows) Of(fields []*schema.Field) (*Rows, error) {
	var leaves []*batch.Leaf
	for _, field := range fields {
		at := slices.IndexFunc(r.selection.Leaves, func(leaf *batch.Leaf) bool { return leaf.Field == field })
		if at < 0 {
			return nil, errPacked(field)
		}
		leaves = append(leaves, r.selection.Leaves[at])
	}
	chosen := *r
	chosen.Leaf, chosen.stored, chosen.others = leaves[0], leaves[0], leaves[1:]
	return &chosen, nil
}

func errPacked(field *schema.Field) error {
	return errs.New(errs.Unsupported, "column %q is inside a packed struct or a blob, and cannot be indexed", field.Path())
}

// Fragment is one fragment of Rows.
type Fragment struct {
	ID uint32
	// Rows counts deleted rows too, and Live does not.
	Rows, Live uint64
	Load       Loader
}

// Without returns the fragment as if some further rows were deleted.
func (f Fragment) Without(ctx context.Context, offsets *roaring.Bitmap) (Fragment, error) {
	if offsets.IsEmpty() {
		return f, nil
	} else if offsets.GetCardinality() == f.Rows {
		return Fragment{ID: f.ID, Rows: f.Rows}, nil
	}
	source, _, err := f.Load(ctx)
	if err != nil {
		return f, err
	}
	deleted := roaring.Or(offsets, cmp.Or(source.Deleted, roaring.New()))
	return Fragment{ID: f.ID, Rows: f.Rows, Live: f.Rows - deleted.GetCardinality(), Load: func(ctx context.Context) (*scan.Source, []uint64, error) {
		source, ids, err := f.Load(ctx)
		if err != nil {
			return nil, nil, err
		}
		return &scan.Source{Files: source.Files, Rows: source.Rows, Deleted: deleted}, ids, nil
	}}, nil
}

// Loader reads a fragment's deletions and, in a table with stable row ids, the id of each row, deleted ones too.
// ids is nil otherwise: a row's id is then its address.
type Loader func(ctx context.Context) (source *scan.Source, ids []uint64, err error)

// NewRows selects a field. One that has several leaves is read by its first.
func NewRows(field *schema.Field, fragments []Fragment) (*Rows, error) {
	selection, err := scan.Select([]*schema.Field{rootOf(field)})
	if err != nil {
		return nil, err
	}
	for _, leaf := range selection.Leaves {
		if slices.Contains(leaf.Path, field) {
			return &Rows{Field: field, Leaf: leaf, Fragments: fragments, selection: selection, stored: leaf}, nil
		}
	}
	return nil, errPacked(field)
}

// NewRowsOf selects several leaf fields, under any roots, as Of does.
func NewRowsOf(fields []*schema.Field, fragments []Fragment) (*Rows, error) {
	var roots []*schema.Field
	for _, field := range fields {
		if root := rootOf(field); !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	selection, err := scan.Select(roots)
	if err != nil {
		return nil, err
	}
	return (&Rows{Field: fields[0], Fragments: fragments, selection: selection}).Of(fields)
}

func rootOf(field *schema.Field) *schema.Field {
	for field.Parent != nil {
		field = field.Parent
	}
	return field
}

// LiveRows counts those of all the fragments.
func (r *Rows) LiveRows() (live uint64) {
	for _, fragment := range r.Fragments {
		live += fragment.Live
	}
	return live
}

// Chunk is some consecutive live rows of one fragment. It is good until the function that got it returns.
type Chunk struct {
	*batch.Batch
	// Addresses and IDs have an entry for each row. Without stable row ids they are the same slice.
	Addresses, IDs []uint64
	// Others has the same rows of any further leaves.
	Others []batch.Batch
}

// chunkRows keeps a chunk's addresses, and its narrow values, in a core's cache.
const chunkRows = 32 << 10

// Scan passes the live rows of one fragment to use, in order. It uses the worker's Reader and Batch.
func (r *Rows) Scan(ctx context.Context, w *parallel.Worker, fragment *Fragment, use func(*Chunk) error) error {
	return r.read(ctx, w, fragment.ID, fragment.Load, r.chunks(0, int(fragment.Rows)), use)
}

func (r *Rows) chunks(from, to int) iter.Seq2[int, int] {
	rows := chunkRows
	if slices.ContainsFunc(r.others, func(leaf *batch.Leaf) bool { return leaf.Variable || leaf.Width > 64 }) {
		// Only the first leaf is read up to a size.
		rows = 256
	}
	return func(yield func(int, int) bool) {
		for from < to && yield(from, min(from+rows, to)) {
			from += rows
		}
	}
}

// farBytes is the gap beyond which starting afresh beats decoding the rows between.
const farBytes = 512 << 10

func (r *Rows) read(ctx context.Context, w *parallel.Worker, fragment uint32, load Loader, ranges iter.Seq2[int, int], use func(*Chunk) error) error {
	source, ids, err := load(ctx)
	if err != nil {
		return err
	}
	open, err := r.selection.Open(ctx, source)
	if err != nil {
		return err
	}
	defer open.Close()
	column, err := open.Column(r.stored)
	if err != nil {
		return err
	}
	chunk, pending := Chunk{Batch: &w.Batch, Others: make([]batch.Batch, len(r.others))}, w.Addresses[:0]
	others, readers := make([]*scan.Column, len(r.others)), make([]scan.Reader, len(r.others))
	for i, leaf := range r.others {
		if others[i], err = open.Column(leaf); err != nil {
			return err
		}
	}
	deliver := func() error {
		if chunk.Rows == 0 {
			return nil
		}
		chunk.Addresses, pending = pending[:chunk.Rows], pending[chunk.Rows:]
		if chunk.IDs = chunk.Addresses; ids != nil && !r.ByAddress {
			w.IDs = w.IDs[:0]
			for _, address := range chunk.Addresses {
				w.IDs = append(w.IDs, ids[uint32(address)])
			}
			chunk.IDs = w.IDs
		}
		for i, other := range others {
			from, to := int(uint32(chunk.Addresses[0])), int(uint32(chunk.Addresses[chunk.Rows-1]))+1
			into := &chunk.Others[i]
			into.Reset(other.Leaf)
			// Only a full dictionary stops a read without a limit.
			if err := readers[i].Read(ctx, other, from, to, into, math.MaxInt, func() error { into.Flatten(); return nil }); err != nil {
				return err
			}
		}
		if r.Progress != nil {
			r.Progress(uint64(chunk.Rows))
		}
		defer w.Batch.Reset(r.stored)
		if r.derive == nil {
			return use(&chunk)
		}
		w.Derived.Reset(r.Leaf)
		if err := r.derive(&chunk, &w.Derived); err != nil {
			return err
		}
		return use(&Chunk{Batch: &w.Derived, Addresses: chunk.Addresses, IDs: chunk.IDs})
	}
	w.Batch.Reset(r.stored)
	reached := 0
	for from, to := range ranges {
		if (from-reached)*r.stored.Width > farBytes && column.Stored != nil && column.Stored.PagesHoldRows() {
			w.Reader.Cursor.Open(ctx, column.Stored, r.stored)
		}
		w.Addresses = appendAddresses(w.Addresses[:0], fragment, source.Live(from, to))
		pending, reached = w.Addresses, to
		if err = w.Reader.Read(ctx, column, from, to, &w.Batch, w.PageBytes, deliver); err == nil {
			err = deliver()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func appendAddresses(dst []uint64, fragment uint32, runs iter.Seq2[int, int]) []uint64 {
	for from, to := range runs {
		for address, end := rowmap.Address(fragment, uint32(from)), rowmap.Address(fragment, 0)+uint64(to); address < end; address++ {
			dst = append(dst, address)
		}
	}
	return dst
}
