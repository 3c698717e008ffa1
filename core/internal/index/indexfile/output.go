package indexfile

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// Output is the folder of a segment being written. Any number of goroutines may add files.
type Output struct {
	Folder
	// Version is the table's file format, which a new index uses. A remapped file keeps its own.
	Version file.Version
	Blocks  *budget.Blocks
	// ExpectedBytes sizes the parts of an upload that has no hint of its own, since a store limits their number.
	ExpectedBytes int64
	// Adopted is the files that another process wrote.
	Adopted []FileSize

	mu    sync.Mutex
	sinks map[string]*file.Sink
}

// Create starts a Lance file, which the caller ends with Finish. sizeHint may be zero.
func (o *Output) Create(ctx context.Context, name string, version file.Version, leaves []*batch.Leaf, sizeHint int64) (*file.Writer, error) {
	sink, err := o.newSink(ctx, name, sizeHint)
	if err != nil {
		return nil, err
	}
	return file.NewWriter(sink, version, leaves), nil
}

func (o *Output) newSink(ctx context.Context, name string, sizeHint int64) (*file.Sink, error) {
	if sizeHint == 0 && store.IsRemote(o.Store) {
		sizeHint = o.ExpectedBytes
	}
	sink, err := file.NewSink(ctx, o.Store, path.Join(o.Path, name), sizeHint, o.Blocks)
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sinks == nil {
		o.sinks = map[string]*file.Sink{}
	}
	o.sinks[name] = sink
	return sink, nil
}

// CopyFile copies one of another segment's files as it is.
func (o *Output) CopyFile(ctx context.Context, from Folder, name string) error {
	return o.CopyFileAs(ctx, from, name, name)
}

// CopyFileAs is CopyFile under a new name.
func (o *Output) CopyFileAs(ctx context.Context, from Folder, name, newName string) error {
	reader, err := from.Store.Open(ctx, path.Join(from.Path, name))
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	sink, err := o.newSink(ctx, newName, reader.Size())
	if err != nil {
		return err
	}
	if err := sink.Reserve(reader.Size()).Copy(reader, 0, reader.Size()); err != nil {
		return err
	}
	return sink.Commit()
}

// FileSize is one file of a segment.
type FileSize struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// Files lists what has been written, by name.
func (o *Output) Files() (files []FileSize) {
	for _, name := range slices.Sorted(maps.Keys(o.sinks)) {
		files = append(files, FileSize{name, o.sinks[name].Size()})
	}
	return append(files, o.Adopted...)
}

// Remove deletes the folder, with its finished and unfinished files. Nobody may still be writing.
func (o *Output) Remove(ctx context.Context) (err error) {
	for _, sink := range o.sinks {
		sink.Abort()
	}
	for _, each := range o.Files() {
		err = errors.Join(err, o.Store.Delete(ctx, path.Join(o.Path, each.Name)))
	}
	return errors.Join(err, o.Store.Delete(ctx, o.Path))
}

// WriteColumns writes a file of one batch for each leaf.
func (o *Output) WriteColumns(ctx context.Context, e *file.Encoder, name string, columns []batch.Batch, metadata map[string][]byte) error {
	var leaves []*batch.Leaf
	for i := range columns {
		leaves = append(leaves, columns[i].Leaf)
	}
	out, err := o.Create(ctx, name, o.Version, leaves, 0)
	rows := columns[0].Rows
	for i := 0; i < len(columns) && err == nil; i++ {
		err = out.NewPageWriter(leaves[i]).Write(e, &columns[i])
	}
	if err != nil {
		return err
	}
	return out.Finish(uint64(rows), metadata)
}

// WriteValue writes a file of one row and one column.
func (o *Output) WriteValue(ctx context.Context, name string, column Column, value []byte, metadata map[string][]byte) error {
	leaves, err := Leaves(column)
	if err != nil {
		return err
	}
	only := make([]batch.Batch, 1)
	only[0].Reset(leaves[0])
	only[0].Append(value)
	return o.WriteColumns(ctx, new(file.Encoder), name, only, metadata)
}
