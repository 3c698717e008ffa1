// Package rewrite moves the live rows of some fragments into new data files. It knows nothing of manifests.
package rewrite

import (
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/permute"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// Mode says how freely pages are copied.
type Mode uint8

const (
	// Auto copies, splices or re-encodes each run of pages, whichever is best.
	Auto Mode = iota
	// Reencode decodes every value and encodes it again.
	Reencode
	// TryCopy copies every page that can be copied, however small.
	TryCopy
)

type (
	// Source is one fragment.
	Source = scan.Source
	// SourceFile is one of its data files.
	SourceFile = scan.SourceFile
)

// Spec describes one rewrite.
type Spec struct {
	Schema  *schema.Schema
	Sources []Source
	// Table is the root under whose data folder the outputs go.
	Table   store.Store
	Version file.Version
	Mode    Mode
	// The live rows become max(1, rows/TargetRows, bytes/TargetBytes) even files, sidecars counted.
	TargetRows  uint64
	TargetBytes int64
	// MaxFileBytes cuts a data file short, unless it holds a single row.
	MaxFileBytes int64
	// BufferBytes, if it is set, bounds the decoded values that all threads hold for pages, as far as useful pages allow.
	BufferBytes *int64
	// Hidden, which may be nil, gives further columns for the file that holds some of the live rows, from one on.
	Hidden func(from, rows uint64) ([]file.Numbers, error)
	// Shuffle, unless it is nil, puts the rows in another order.
	Shuffle *Shuffle
	// Label, which may be empty, goes into the names of the outputs.
	Label string
	// Verify decodes the sources and the finished outputs, and fails the rewrite if they differ.
	Verify bool
	// Progress, which may be nil, is told of further live rows done and bytes written. Any goroutine calls it.
	Progress func(rows uint64, bytes int64)
}

// Shuffle is another order for the live rows.
type Shuffle struct {
	Places *permute.Places
	// MemoryBytes is how much of the decoded rows is held. The rest goes to a temporary file.
	MemoryBytes int64
}

// Output is one new, durable data file. Outputs hold the live rows in source order, or else in that of the Shuffle.
type Output struct {
	// Name is relative to the table's data folder. Blob sidecars are in the folder named by its stem.
	Name         string
	Size         int64
	SidecarBytes int64
	Rows         uint64
	Fields       []int32
	Columns      []int32
	// Healed has the ids of the leaves to which a source gave values in null structs, and of their packed children.
	Healed []int32
}
