// Package pages is what the page formats share, and all that they see of a file: a stored Page and its bytes, the
// Cursor that walks decoded pieces, and the forms in which new pages are handed back.
package pages

import "github.com/lancecompact/lancecompact/core/internal/pb"

const (
	// MaxRows is the most that a page may claim. It keeps sums and products of row counts far from overflow.
	MaxRows = 1 << 34
	// MaxInflatedBytes bounds one compressed buffer, beyond the bound that its compressed size sets.
	MaxInflatedBytes = 1 << 36
	// NarrowBytes is the size from which a value is read faster alone than in a chunk.
	NarrowBytes = 256
)

// Extent is a range of a file's bytes.
type Extent struct{ Position, Size int64 }

// End is the position after the last byte.
func (e Extent) End() int64 { return e.Position + e.Size }

// File is the bytes of an open file, which must not be changed.
type File interface {
	// Read returns a range that lies within the file, using *scratch if it has to.
	Read(where Extent, scratch *[]byte) ([]byte, error)
	// Held returns as many bytes from a position on as are in memory.
	Held(position int64) []byte
}

// Page is one page of a column, not yet read.
type Page struct {
	// First and Rows count the column's own rows.
	First, Rows int
	Traits

	File     File
	Buffers  []Extent
	Encoding *pb.TypedMessage
	// One of these is Encoding, parsed: Array for package v20, and Layout for v21.
	Array  *pb.Array
	Layout *pb.Layout
}

// Traits is what a page's format tells those who move it without decoding it.
type Traits struct {
	// Splices says that the rows are byte ranges, which can be joined and dropped.
	Splices bool
	// FixedRows says that the page is one buffer of rows that are equal in size.
	FixedRows bool
	// Chunked says that the values are in chunks, each with a header that a copy checks.
	Chunked bool
	// NarrowVectors are re-encoded about as fast as they are copied.
	NarrowVectors bool
	// SparseDictionary marks a page that is largely a dictionary, which more rows could share.
	SparseDictionary bool
	// Uncompressed is set for variable values that are stored one by one, as they are.
	Uncompressed bool
	// AllNull says that the page stores no value.
	AllNull bool
}

// Bytes is the size of the page's buffers.
func (p *Page) Bytes() int64 {
	var size int64
	for _, buffer := range p.Buffers {
		size += buffer.Size
	}
	return size
}

// Column is consecutive pages.
type Column interface {
	Rows() int
	// PageOf returns the page that has a row.
	PageOf(row int) *Page
}
