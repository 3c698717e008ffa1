package core

import (
	"context"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// OpenOptions choose a version of a table, and say how to reach it. The zero value means the latest.
type OpenOptions struct {
	// Version is a version number. They start at 1.
	Version uint64
	// Tag names a version. It excludes Version.
	Tag string
	// StorageOptions are stock Lance's storage_options: credentials, an endpoint and so on.
	StorageOptions map[string]string
	// Environment stands in for the process's environment variables, unless it is nil. A library sees only
	// those from when it was loaded, so bindings pass the current ones.
	Environment map[string]string
	// Warn is told of each storage option that is ignored, before Open returns, and later as WithWarnings describes.
	// It may be nil.
	Warn func(message string)
}

// Dataset is one version of a table. A call that commits advances it in place.
// It is safe for concurrent use, and holds nothing that needs closing.
type Dataset struct {
	engine   *Engine
	snapshot *atomic.Pointer[table.Snapshot]
	warn     func(message string)
	// skipAutoCleanup is set in the copy that Maintain works on, which sees to the cleanup itself.
	skipAutoCleanup bool
}

// Summary gives the size of one version.
type Summary struct {
	Version   uint64 `json:"version"`
	Fragments int64  `json:"fragments"`
	// Rows counts live rows.
	Rows        uint64 `json:"rows"`
	DeletedRows uint64 `json:"deleted_rows"`
	DataFiles   int64  `json:"data_files"`
	// Bytes is the size of the data files, without blob sidecars.
	Bytes int64 `json:"bytes"`
}

// Open opens the table at a local path, or at a file://, s3://, s3+ddb://, gs://, az://, abfss://, oss://, cos:// or tos:// URI.
func Open(ctx context.Context, uri string, options OpenOptions) (*Dataset, error) {
	return defaultEngine().Open(ctx, uri, options)
}

// Open is the function [Open], for a dataset whose jobs keep to e's limits.
func (e *Engine) Open(ctx context.Context, uri string, options OpenOptions) (_ *Dataset, err error) {
	defer errs.Recover(&err)
	stores, err := connect.New(e.storage(options.StorageOptions, options.Environment, options.Warn))
	if err != nil {
		return nil, err
	}
	env := table.Environment{OpenStore: store.NewLocal, OpenBucket: stores.OpenAddress, WriterVersion: Version, Getenv: stores.Getenv}
	snapshot, err := table.Open(ctx, env, uri, options.Version, options.Tag)
	if err != nil {
		return nil, err
	}
	return e.newDataset(snapshot, options.Warn), nil
}

func (e *Engine) storage(options, environment map[string]string, warn func(message string)) connect.Config {
	return connect.Config{Options: options, Environment: environment, Warn: warn, Transports: e.transports}
}

func (e *Engine) newDataset(snapshot *table.Snapshot, warn func(message string)) *Dataset {
	dataset := &Dataset{engine: e, snapshot: new(atomic.Pointer[table.Snapshot]), warn: warn}
	dataset.snapshot.Store(snapshot)
	return dataset
}

// URI returns the table's absolute location, which Open accepts from any working directory.
func (d *Dataset) URI() string { return d.snapshot.Load().Table.URI }

// Version returns the version that d is at.
func (d *Dataset) Version() uint64 { return d.snapshot.Load().Version() }

// Summary sizes up the version that d is at. It reads files only where an old manifest lacks a count.
func (d *Dataset) Summary(ctx context.Context) (_ Summary, err error) {
	defer errs.Recover(&err)
	summary, err := compact.Summarize(ctx, d.snapshot.Load())
	return Summary(summary), err
}

// advance moves d on to the version that a call committed, if any, unless a concurrent call has gone further.
func (d *Dataset) advance(committed *table.Snapshot) {
	for committed != nil {
		current := d.snapshot.Load()
		if current.Version() >= committed.Version() || d.snapshot.CompareAndSwap(current, committed) {
			break
		}
	}
}

// commit runs a job of one commit on d's version, and then does what follows any job: advance, and clean up if that is due.
func (d *Dataset) commit(ctx context.Context, job func(*table.Snapshot) (*table.Snapshot, error)) (err error) {
	defer errs.Recover(&err)
	start := d.snapshot.Load()
	committed, err := job(start)
	if err == nil {
		d.advance(committed)
		d.autoCleanup(ctx, start.Version(), committed)
	}
	return err
}
