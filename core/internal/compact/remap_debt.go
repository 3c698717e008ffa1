package compact

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/follow"
)

// A commit writes again each segment whose rows it moves. One before the end waits until that is worth it.
const (
	// cheapRemapBytes is the size up to which a segment holds no commit back.
	cheapRemapBytes = 1 << 20
	// mostRemaps bounds how often a larger one is written, unless dataPerRemapByte makes it a small part of the commit.
	mostRemaps       = 3
	dataPerRemapByte = 8
)

// remapDebt weighs the results that await a commit against the segments that it would write.
type remapDebt struct {
	remaps []follow.Remap
	// movedRows has those of each segment that a result moves, by its place in remaps.
	movedRows map[int]uint64
	dataBytes uint64
}

func (d *remapDebt) add(result *Result) {
	if result.isRepack() {
		return
	}
	for _, output := range result.Outputs() {
		d.dataBytes += uint64(output.Bytes)
	}
	sources := roaring.BitmapOf(result.sourceIDs()...)
	for i, each := range d.remaps {
		if each.Bytes > cheapRemapBytes && each.Fragments.Intersects(sources) {
			d.movedRows[i] += result.rows()
		}
	}
}

func (d *remapDebt) clear() {
	clear(d.movedRows)
	d.dataBytes = 0
}

func (d *remapDebt) isCovered() bool {
	var owed uint64
	for i, rows := range d.movedRows {
		if rows*mostRemaps < d.remaps[i].Rows {
			owed += d.remaps[i].Bytes
		}
	}
	return owed*dataPerRemapByte <= d.dataBytes
}
