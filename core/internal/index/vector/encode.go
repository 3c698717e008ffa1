package vector

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/rabit"
)

// A record is one vector's value in each column of the file of codes, end to end: its id, its code, and any more.
const (
	idBytes  = 8
	codeLeaf = 1
)

var le = binary.LittleEndian

func (s *settings) codeBytes() int {
	switch s.quantizer {
	case "PQ":
		return s.subVectors * s.bits / 8
	case "SQ":
		return s.dim
	case "RQ":
		return s.dim / 8
	}
	return s.items * s.bytes
}

func (s *settings) recordColumns() []indexfile.Column {
	bytes := func(name string, width int) indexfile.Column {
		return indexfile.Column{Name: name, Type: fmt.Sprint("fixed_size_list:uint8:", width), Nullable: true}
	}
	factor := func(name string) indexfile.Column { return indexfile.Column{Name: name, Type: "float", Nullable: true} }
	columns := []indexfile.Column{{Name: addressColumn, Type: "uint64", Nullable: true}, bytes(codeColumns[s.quantizer], s.codeBytes())}
	switch {
	case s.quantizer == "FLAT" && s.element != uint8s:
		columns[1].Type, columns[1].Nullable = fmt.Sprintf("fixed_size_list:%s:%d", s.logical, s.items), false
	case s.quantizer == "RQ":
		columns = append(columns, factor("__add_factors"), factor("__scale_factors"), factor("__error_factors"))
		if s.bits > 1 {
			columns = append(columns, bytes("__blocked_ex_codes", rabit.ExtraBytes(s.dim, s.bits)), factor("__add_factors_ex"), factor("__scale_factors_ex"))
		}
	}
	return columns
}

// codesResiduals says whether codes stand for what a vector differs from its centroid by.
func (s *settings) codesResiduals() bool {
	return s.quantizer == "RQ" || (s.quantizer == "PQ" && s.metric != "dot")
}

// cells is the centroids of the partitions, ready for use.
type cells struct {
	dim       int
	centroids []float32
	panel     kernel.Panel
}

func (s *settings) newCells() *cells {
	c := &cells{dim: s.dim, centroids: make([]float32, s.partitions*s.dim)}
	s.expand(c.centroids, s.centroids.data)
	c.panel.Set(c.centroids, s.dim, s.metric == "dot")
	return c
}

func (c *cells) subtract(vectors []float32, partitions []uint32) {
	for i := range uint32(len(vectors) / c.dim) {
		v := row(vectors, i, c.dim)
		kernel.Subtract(v, v, row(c.centroids, partitions[i], c.dim))
	}
}

// coder is a trained model, ready for any number of encoders.
type coder struct {
	*settings
	cells       *cells
	recordBytes int
	codebooks   []kernel.Panel
	rotator     *rabit.Rotation
	// rotated is the centroids, rotated.
	rotated []float32
}

func (s *settings) newCoder(recordBytes int) *coder {
	c := &coder{settings: s, cells: s.newCells(), recordBytes: recordBytes}
	switch s.quantizer {
	case "PQ":
		codebook, width := s.codebook.values(), s.dim/s.subVectors
		c.codebooks = make([]kernel.Panel, s.subVectors)
		for part := range c.codebooks {
			c.codebooks[part].Set(row(codebook, uint32(part), width<<s.bits), width, false)
		}
	case "RQ":
		c.rotator, c.rotated = rabit.NewRotation(s.rotation.RotationSigns), slices.Clone(c.cells.centroids)
		for centroid := range slices.Chunk(c.rotated, s.dim) {
			c.rotator.Apply(centroid)
		}
	}
	return c
}

// encoded is some records, and the partition of each.
type encoded struct {
	records    []byte
	partitions []uint32
	// loss adds up their distances from their centroids.
	loss float64
}

// encoder is one goroutine's. It turns vectors into records a block at a time.
type encoder struct {
	*coder
	out *encoded
	// block is the last vectors added, whose records have only their ids so far.
	block   []float32
	nearest [kernel.BlockRows]uint32
	finder  kernel.Finder
	rabit   *rabit.Encoder
}

func (c *coder) newEncoder() *encoder {
	e := &encoder{coder: c, block: make([]float32, 0, kernel.BlockRows*c.dim)}
	if c.rotator != nil {
		e.rabit = rabit.NewEncoder(c.rotator, c.bits, c.metric == "dot")
	}
	return e
}

func (e *encoder) add(id uint64, stored []byte) {
	v := e.block[len(e.block):][:e.dim]
	if !e.load(v, stored) {
		return
	}
	at := len(e.out.records)
	e.out.records = slices.Grow(e.out.records, e.recordBytes)[:at+e.recordBytes]
	le.PutUint64(e.out.records[at:], id)
	if code := e.out.records[at+idBytes:]; e.quantizer == "FLAT" && e.metric == "cosine" {
		e.narrow(code, v)
	} else if e.quantizer == "FLAT" {
		copy(code, stored)
	}
	if e.block = e.block[:len(e.block)+e.dim]; len(e.block) == cap(e.block) {
		e.flush()
	}
}

// flush completes the records of the block.
func (e *encoder) flush() {
	partitions := e.nearest[:len(e.block)/e.dim]
	e.finder.Nearest(partitions, &e.cells.panel, e.block, e.dim)
	e.out.partitions = append(e.out.partitions, partitions...)
	records := e.out.records[len(e.out.records)-len(partitions)*e.recordBytes:]
	for i, partition := range partitions {
		v, centroid := row(e.block, uint32(i), e.dim), row(e.cells.centroids, partition, e.dim)
		if e.metric == "dot" {
			e.out.loss += float64(1 - kernel.Dot(v, centroid))
		} else {
			e.out.loss += float64(kernel.SquaredL2(v, centroid))
		}
		if e.codesResiduals() {
			kernel.Subtract(v, v, centroid)
		}
		switch code := row(records, uint32(i), e.recordBytes)[idBytes:]; e.quantizer {
		case "SQ":
			e.grid().Quantize(code, v)
		case "RQ":
			e.encodeRabit(code, v, partition)
		}
	}
	if e.quantizer == "PQ" && len(partitions) > 0 {
		e.encodeProduct(records)
	}
	e.block = e.block[:0]
}

func (s *settings) grid() kernel.Grid {
	if s.bounds[0] == s.bounds[1] {
		return kernel.Grid{}
	}
	return kernel.Grid{Low: float32(s.bounds[0]), Scale: float32(255 / (s.bounds[1] - s.bounds[0])), Top: 255}
}

func (e *encoder) encodeProduct(records []byte) {
	codes, stride := e.nearest[:len(e.block)/e.dim], e.recordBytes
	for part := range e.codebooks {
		e.finder.Nearest(codes, &e.codebooks[part], e.block[part*e.dim/e.subVectors:], e.dim)
		column := records[idBytes+part*e.bits/8:]
		if e.bits == 4 && part%2 == 1 {
			for i, code := range codes {
				column[i*stride] |= byte(code) << 4
			}
			continue
		}
		for i, code := range codes {
			column[i*stride] = byte(code)
		}
	}
}

func (e *encoder) encodeRabit(dst []byte, residual []float32, partition uint32) {
	put := func(dst []byte, factors ...float32) {
		for i, factor := range factors {
			le.PutUint32(dst[4*i:], math.Float32bits(factor))
		}
	}
	signs, factors := dst[:e.dim/8], dst[e.dim/8:]
	extra := factors[12:][:rabit.ExtraBytes(e.dim, e.bits)]
	code := e.rabit.Encode(signs, extra, residual, row(e.rotated, partition, e.dim))
	if put(factors, code.Signs.Add, code.Signs.Scale, code.Error); e.bits > 1 {
		put(factors[12+len(extra):], code.Full.Add, code.Full.Scale)
	}
}
