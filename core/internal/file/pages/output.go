package pages

import (
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Encoded is a new page. Its buffers are good until the next call of whatever made it.
type Encoded struct {
	// Field is the one whose column gets the page.
	Field *schema.Field
	Rows  int
	// Items is what the lists hold, in the page of a list that has a column of its own.
	Items    int
	Encoding *pb.TypedMessage
	Buffers  [][]byte
}

// Typed marshals the description of a page or a column.
func Typed(url string, message proto.Message) *pb.TypedMessage {
	// These messages have no required fields or strings, so they always marshal.
	value, _ := proto.Marshal(message)
	return &pb.TypedMessage{TypeUrl: url, Value: value}
}

// Output takes one buffer of a new page, in order.
type Output interface {
	Put(data []byte) error
	// Copy appends a range of the file whose page is being moved.
	Copy(where Extent) error
}

// Ranges yields rising ranges of a page's rows, counted from its first.
type Ranges = iter.Seq2[int, int]

// Splicer makes one page of some rows of pages that splice with each other. A page's bytes are reserved at once, so
// all the parts go to Measure before Finish, and then in the same order to CopyRows.
type Splicer interface {
	Measure(page *Page, rows Ranges) error
	// Finish returns a page of no rows if there were none.
	Finish() (Spliced, error)
	CopyRows(page *Page, rows Ranges, out Output) error
}

// Spliced is a new page that lacks one buffer, which CopyRows fills.
type Spliced struct {
	Encoded
	// Data is that buffer's index.
	Data      int
	DataBytes int64
}
