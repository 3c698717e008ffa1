package kernel

import (
	"cmp"
	"math"
	"slices"
	"unsafe"
)

const (
	tileRows = 6
	// BlockRows is how many rows Nearest takes at a time, and so a good number to give it.
	BlockRows = 8 * tileRows
	maxLanes  = 16
	// cachedFloats is how much of a panel stays in a core's cache beside a block of rows.
	cachedFloats = 48 << 10
)

// Panel is some centroids, laid out for finding the nearest to many rows. The zero value is ready for Set.
//
// A row's score for a centroid is the centroid's bias less their dot product. Each group of two registers of
// centroids has their biases, then their coordinates one dimension at a time, then their numbers.
type Panel struct {
	set        *set
	dim, count int
	groups     []float32
}

// Set loads centroids. The nearest is the one at the least distance, or with byDot that of the greatest dot product.
func (p *Panel) Set(centroids []float32, dim int, byDot bool) {
	p.set, p.dim, p.count = widest, dim, len(centroids)/dim
	members := 2 * p.set.lanes
	padded := (p.count + members - 1) / members * members
	if len(p.groups) != padded*(dim+2) {
		p.groups = aligned(padded * (dim + 2))
	}
	origin, moved := originOf(centroids, dim), make([]float32, dim)
	for i := range padded {
		column, bias, number := p.groups[i/members*members*(dim+2)+i%members:], float32(math.Inf(1)), 0
		if clear(moved); i < p.count {
			Subtract(moved, centroids[i*dim:], origin)
			if bias, number = 0, i; !byDot {
				bias = Dot(moved, moved)/2 + Dot(moved, origin)
			}
		}
		column[0], column[(dim+1)*members] = bias, math.Float32frombits(uint32(number))
		for d, value := range moved {
			column[(d+1)*members] = value
		}
	}
}

// originOf picks the centroid of median length. Measured from there, scores keep their precision even if all
// vectors lie far from zero.
func originOf(centroids []float32, dim int) []float32 {
	type measured struct {
		centroid []float32
		length   float32
	}
	all := make([]measured, 0, len(centroids)/dim)
	for centroid := range slices.Chunk(centroids, dim) {
		all = append(all, measured{centroid, Dot(centroid, centroid)})
	}
	slices.SortFunc(all, func(a, b measured) int { return cmp.Compare(a.length, b.length) })
	return all[(len(all)-1)/2].centroid
}

// aligned returns floats that start on a cache line.
func aligned(n int) []float32 {
	floats := make([]float32, n+maxLanes)
	return floats[-uintptr(unsafe.Pointer(&floats[0]))%(4*maxLanes)/4:][:n]
}

// Finder is one goroutine's scratch memory for Nearest. The zero value is ready.
type Finder struct{ leaders, fresh []float32 }

// Nearest finds the nearest centroid to each of len(nearest) rows, which start stride apart. A tie goes to the first.
func (f *Finder) Nearest(nearest []uint32, p *Panel, rows []float32, stride int) {
	whole := len(nearest) / tileRows * tileRows
	for from := 0; from < whole; from += BlockRows {
		f.block(nearest[from:min(from+BlockRows, whole)], p, rows[from*stride:], stride)
	}
	if last := len(nearest) - tileRows; whole < len(nearest) && last > 0 {
		f.block(nearest[last:], p, rows[last*stride:], stride)
		return
	}
	for row := whole; row < len(nearest); row++ {
		f.block(nearest[row:row+1], p, rows[row*stride:], 0)
	}
}

// block takes whole tiles, or one row that a stride of zero repeats.
func (f *Finder) block(nearest []uint32, p *Panel, rows []float32, stride int) {
	perRow, count := 2*p.set.lanes, max(len(nearest), tileRows)
	if len(f.fresh) != BlockRows*perRow {
		f.leaders, f.fresh = aligned(BlockRows*perRow), make([]float32, BlockRows*perRow)
		for i := range f.fresh {
			if i%perRow < p.set.lanes {
				f.fresh[i] = math.MaxFloat32
			}
		}
	}
	leaders, groupFloats := f.leaders[:count*perRow], perRow*(p.dim+2)
	copy(leaders, f.fresh)
	for groups := range slices.Chunk(p.groups, max(1, cachedFloats/groupFloats)*groupFloats) {
		p.set.scoreTiles(leaders, rows[:(count-1)*stride+p.dim], groups, stride, p.dim)
	}
	p.set.pickBest(nearest, leaders)
	for i, number := range nearest {
		// Scores that overflow have no lowest.
		nearest[i] = min(number, uint32(p.count-1))
	}
}
