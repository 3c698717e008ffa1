package rowmap

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
)

// Permuted is the Mapping of a rewrite that changes the order.
type Permuted struct {
	// ranked says where the rows would be if they had kept it.
	ranked *Ranked
	places func(ctx context.Context) ([]uint32, error)
}

// NewPermuted is NewRanked for rows that were reordered. places gives, for each live row by its rank, its place among
// the rows of all the outputs. It is called whenever they are needed, and only then.
func NewPermuted(sources []Source, outputRows []uint64, places func(ctx context.Context) ([]uint32, error)) (*Permuted, error) {
	ranked, err := NewRanked(sources, outputRows)
	return &Permuted{ranked, places}, err
}

// Sources implements Mapping.
func (p *Permuted) Sources() []Source { return p.ranked.sources }

// OutputRows implements Mapping.
func (p *Permuted) OutputRows() []uint64 { return p.ranked.outputRows }

// Ranked implements Mapping.
func (p *Permuted) Ranked() (*Ranked, bool) { return nil, false }

// MapOffsets implements Mapping.
func (p *Permuted) MapOffsets(ctx context.Context, source int, offsets *roaring.Bitmap, outputs []*roaring.Bitmap) error {
	places, err := p.places(ctx)
	if err != nil {
		return err
	}
	positions := make([]uint32, len(outputs))
	for i := range positions {
		positions[i] = uint32(i)
	}
	moved := p.moveOf(source, places, p.ranked.outputs(positions))
	for offset := range roaring.Values(offsets) {
		if address := moved.apply(uint64(offset)); address != Gone {
			outputs[address>>32].Add(uint32(address))
		}
	}
	return nil
}

func (p *Permuted) moveOf(source int, places []uint32, outputs []output) *move {
	moved := &move{rows: p.ranked.sources[source].Rows, first: p.ranked.firstRanks[source], places: places, outputs: outputs}
	moved.setGone(p.ranked.sources[source].Deleted)
	return moved
}

func (p *Permuted) moves(ctx context.Context, outputIDs []uint32) ([]*move, error) {
	places, err := p.places(ctx)
	if err != nil {
		return nil, err
	}
	moves, outputs := make([]*move, len(p.ranked.sources)), p.ranked.outputs(outputIDs)
	for i := range moves {
		moves[i] = p.moveOf(i, places, outputs)
	}
	return moves, nil
}
