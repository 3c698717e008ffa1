package permute

import (
	"io"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// Places is a permutation: for each row, by its rank among all, the place that it goes to.
// Any number of goroutines may use it.
type Places struct {
	Rows     int
	scratch  *extsort.Scratch
	position int64
}

// NewPlaces makes room for one, which lasts as long as the scratch.
func NewPlaces(rows int, scratch *extsort.Scratch) (*Places, error) {
	position, err := scratch.Reserve(4 * rows)
	return &Places{rows, scratch, position}, err
}

// Set stores those of the rows from one on.
func (p *Places) Set(first int, places []uint32) error {
	_, err := p.scratch.WriteAt(buf.Bytes(places), p.position+4*int64(first))
	return err
}

// Get fills places with those of the rows from one on.
func (p *Places) Get(first int, places []uint32) error {
	return p.scratch.Get(buf.Bytes(places), p.position+4*int64(first))
}

// Bytes has each place in 32 bits, little-endian.
func (p *Places) Bytes() *io.SectionReader {
	return io.NewSectionReader(p.scratch, p.position, 4*int64(p.Rows))
}
