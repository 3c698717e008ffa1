package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

var errPending = errs.New(errs.Unsupported, "not implemented")

// OpenOptions choose a version of a table. The zero value means the latest.
type OpenOptions struct {
	// Version is a version number. They start at 1.
	Version uint64
	// Tag names a version. It excludes Version.
	Tag string
}

// Dataset is one version of a table. A call that commits advances it in place.
// It is safe for concurrent use, and holds nothing that needs closing.
type Dataset struct{}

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

// Open opens the table at a local path or a file:// URI.
func Open(ctx context.Context, uri string, options OpenOptions) (*Dataset, error) {
	return nil, errPending
}

// URI returns the table's absolute location, which Open accepts from any working directory.
func (d *Dataset) URI() string { return "" }

// Version returns the version that d is at.
func (d *Dataset) Version() uint64 { return 0 }

// Summary sizes up the version that d is at. It reads files only where an old manifest lacks a count.
func (d *Dataset) Summary(ctx context.Context) (Summary, error) { return Summary{}, errPending }
