package v21

import (
	"math/bits"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// pageLevels translates between a page's definition levels, which number only what the page has, and a leaf's.
type pageLevels struct {
	leaf   *batch.Leaf
	layers []pb.Layer
	// toLeaf is indexed by the page's level.
	toLeaf []uint16
}

// ownLayers leaves out the layer, never null, that older writers give a blob's description.
func ownLayers(l *batch.Leaf, layers []pb.Layer) []pb.Layer {
	if l.Blob == batch.BlobV2 && len(layers) == len(l.Path)+1 && layers[0] == pb.Layer_LAYER_ITEM {
		return layers[1:]
	}
	return layers
}

func (p *pageLevels) read(leaf *batch.Leaf, layers []pb.Layer) error {
	if layers = ownLayers(leaf, layers); len(layers) != len(leaf.Path) {
		return pages.Corrupt("a page is nested %d deep where the schema says %d", len(layers), len(leaf.Path))
	}
	p.leaf, p.layers, p.toLeaf = leaf, layers, append(p.toLeaf[:0], 0)
	for i, layer := range layers {
		depth := len(layers) - 1 - i
		null, isList := leaf.NullDef(depth), true
		switch layer {
		case pb.Layer_LAYER_ITEM:
			isList = false
		case pb.Layer_LAYER_ITEM_WITH_NULLS:
			isList, p.toLeaf = false, append(p.toLeaf, null)
		case pb.Layer_LAYER_LIST:
		case pb.Layer_LAYER_LIST_WITH_NULLS:
			p.toLeaf = append(p.toLeaf, null)
		case pb.Layer_LAYER_LIST_WITH_EMPTIES:
			p.toLeaf = append(p.toLeaf, null+1)
		case pb.Layer_LAYER_LIST_WITH_BOTH:
			p.toLeaf = append(p.toLeaf, null, null+1)
		default:
			return pages.Unsupported("the nesting layer %d", layer)
		}
		if isList != leaf.Path[depth].IsList() {
			return pages.Corrupt("a page's nesting is not the schema's")
		}
	}
	return nil
}

func (p *pageLevels) maxDef() int  { return len(p.toLeaf) - 1 }
func (p *pageLevels) defBits() int { return bits.Len(uint(p.maxDef())) }
func (p *pageLevels) repBits() int { return bits.Len16(p.leaf.MaxRep) }

// sameNumbers reports that translation would change nothing.
func (p *pageLevels) sameNumbers() bool { return int(p.toLeaf[p.maxDef()]) == p.maxDef() }

// toLeafLevels renumbers a piece's levels for the leaf, sets its rows, and returns how many slots they call for.
func (p *pageLevels) toLeafLevels(piece *batch.Batch, levels int) (slots int, err error) {
	if !p.sameNumbers() || 1<<codec.BitWidth(buf.Bytes(piece.Def), 16) > len(p.toLeaf) {
		toLeaf := p.toLeaf
		for i, def := range piece.Def {
			if int(def) >= len(toLeaf) {
				return 0, pages.Corrupt("a page has the undefined level %d", def)
			}
			piece.Def[i] = toLeaf[def]
		}
	}
	if p.leaf.MaxRep == 0 {
		piece.Rows = levels
		return levels, nil
	}
	if len(piece.Rep) != levels || batch.CountAbove(piece.Rep, p.leaf.MaxRep) > 0 {
		return 0, pages.Corrupt("a page's repetition levels do not fit its lists")
	}
	piece.Rows = batch.CountAbove(piece.Rep, p.leaf.MaxRep-1)
	return levels - batch.CountAbove(piece.Def, p.leaf.VisibleDef), nil
}

// choose picks the fewest layers that readers cope with, and reports whether the batch has a value that is not null.
func (p *pageLevels) choose(b *batch.Batch) (hasValue bool) {
	leaf := b.Leaf
	layers := make([]pb.Layer, 0, len(leaf.Path))
	// above counts the levels beyond those seen so far.
	above := batch.CountAbove(b.Def, 0)
	hasValue = above < b.Levels()
	present := func(def uint16) bool {
		before := above
		if above > 0 {
			above = batch.CountAbove(b.Def, def)
		}
		return above < before
	}
	for depth, field := range slices.Backward(leaf.Path) {
		nulls := present(leaf.NullDef(depth)) || (leaf.AlwaysNullable && needsUniformNullsAt(leaf, depth))
		empties := field.IsList() && present(leaf.NullDef(depth)+1)
		layer := pb.Layer_LAYER_ITEM
		switch {
		case nulls && empties:
			layer = pb.Layer_LAYER_LIST_WITH_BOTH
		case empties:
			layer = pb.Layer_LAYER_LIST_WITH_EMPTIES
		// Stock Lance loses count of the lists if one without levels of its own lies under a field that has some.
		case field.IsList() && (nulls || above > 0 || leaf.AlwaysNullable):
			layer = pb.Layer_LAYER_LIST_WITH_NULLS
		case field.IsList():
			layer = pb.Layer_LAYER_LIST
		case nulls:
			layer = pb.Layer_LAYER_ITEM_WITH_NULLS
		}
		layers = append(layers, layer)
	}
	pushNullsDown(leaf, layers)
	_ = p.read(leaf, layers) // These layers fit the leaf by construction.
	return hasValue
}

// nullsAboveList reports a page with a nullable struct outside a list.
func (p *pageLevels) nullsAboveList() bool {
	inner := slices.IndexFunc(p.layers, func(layer pb.Layer) bool {
		return layer != pb.Layer_LAYER_ITEM && layer != pb.Layer_LAYER_ITEM_WITH_NULLS
	})
	return inner >= 0 && slices.Contains(p.layers[inner:], pb.Layer_LAYER_ITEM_WITH_NULLS)
}

// toPage returns a batch's definition levels as the page numbers them, using *scratch if they differ.
func (p *pageLevels) toPage(b *batch.Batch, scratch *[]uint16) []uint16 {
	if p.maxDef() == 0 {
		return nil
	}
	b.TrackDef()
	if p.sameNumbers() {
		return b.Def
	}
	var fromLeaf [256]uint16 // The schema's depth limit keeps levels below this.
	for page, leaf := range p.toLeaf {
		fromLeaf[leaf] = uint16(page)
	}
	defs := buf.Resize(scratch, len(b.Def))
	for i, def := range b.Def {
		defs[i] = fromLeaf[uint8(def)]
	}
	return defs
}
