package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// verifyShuffled reads both sides in their own order, and compares sums of hashes of each row with its place.
func (r *run) verifyShuffled(ctx context.Context, outputs []Output) error {
	copies := &run{Pool: r.Pool, Spec: &Spec{Schema: r.Schema, Table: r.Table, Version: r.Version}, selection: r.selection}
	for _, written := range outputs {
		copies.Sources = append(copies.Sources, r.asSource(written))
		err := copies.withMetadata(ctx, new(r.asSource(written)), func(copied *scan.Fragment) error { return checkDamage(ctx, copied) })
		if err != nil {
			return err
		}
	}
	want, err := r.sumRows(ctx)
	if err == nil {
		copies.estimate, err = copies.estimateSizes(ctx)
	}
	if err != nil {
		return err
	}
	got, err := copies.sumRows(ctx)
	for _, leaf := range r.selection.Leaves {
		if err == nil && want[leaf] != got[leaf] {
			return errs.New(errs.Corrupt, "column %q differs between the fragments and their sorted copy", leaf.Field.Path())
		}
	}
	return err
}

func (r *run) sumRows(ctx context.Context) (map[*batch.Leaf]uint64, error) {
	var mutex sync.Mutex
	sums := map[*batch.Leaf]uint64{}
	return sums, r.visitAll(ctx, r.selection.Leaves, nil, func(ctx context.Context, w *workspace, column *scan.Column, first int) (err error) {
		var places []uint32
		if r.Shuffle != nil {
			if places, err = r.placesOf(w, first); err != nil {
				return err
			}
		}
		var sum uint64
		var placed [16]byte
		fanout, payloads := column.Leaf.Fanout, Payloads{Column: column}
		defer payloads.Close()
		err = w.batch.Digests(func(description []byte) ([]byte, error) { return payloads.digest(ctx, description) }, func(row int, digest uint64) {
			place := first + row/fanout
			if places != nil {
				place = int(places[row/fanout])
			}
			sum += xxhash.Sum64(le.AppendUint64(le.AppendUint64(placed[:0], digest), uint64(place*fanout+row%fanout)))
		})
		mutex.Lock()
		defer mutex.Unlock()
		sums[column.Leaf] += sum
		return err
	})
}

// digest is the same for a blob and its copy.
func (p *Payloads) digest(ctx context.Context, description []byte) ([]byte, error) {
	kind, where := splitBlob(p.Column.Leaf, description)
	switch {
	case isReference(kind):
		return withBase(bytes.Clone(description), p.Column.Holder), nil
	case p.Column.Leaf.Blob == batch.BlobV2 && kind == inlineBlob && le.Uint64(where[8:]) == 0:
		return []byte{kind, byte(min(le.Uint64(where), 1))}, nil
	}
	payload, err := p.Open(ctx, description)
	if err != nil {
		return nil, err
	}
	hash := xxhash.New()
	_, err = io.CopyBuffer(hash, payload, make([]byte, min(payload.Size()+1, verifyBytes)))
	return hash.Sum([]byte{kind}), cmp.Or(err, ctx.Err())
}
