package batch

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Digests passes use a hash of each row. It ignores what a Comparison does. describeBlob gives what counts of a blob.
func (b *Batch) Digests(describeBlob func(description []byte) ([]byte, error), use func(row int, digest uint64)) (err error) {
	var hash xxhash.Digest
	var head [12]byte
	for at := (Position{}); at.Row < b.Rows; {
		end := b.Advance(at, 1)
		for hash.Reset(); at.Level < end.Level; at.Level++ {
			var value []byte
			var rep uint16
			def := b.DefAt(at.Level)
			if b.Leaf.MaxRep > 0 {
				rep = b.Rep[at.Level]
			}
			if def == 0 && b.Leaf.Blob != NoBlob {
				value, err = describeBlob(b.Value(at.Slot))
			} else if def == 0 {
				value = b.visibleValue(at.Slot)
			}
			if err != nil {
				return err
			}
			binary.LittleEndian.PutUint32(head[:], uint32(rep)<<16|uint32(def))
			binary.LittleEndian.PutUint64(head[4:], uint64(len(value)))
			_, _ = hash.Write(head[:])
			_, _ = hash.Write(value)
			if def <= b.Leaf.VisibleDef {
				at.Slot++
			}
		}
		use(at.Row, hash.Sum64())
		at = end
	}
	return nil
}

// visibleValue has, in the place of a vector's null items, the depths at which they are null.
func (b *Batch) visibleValue(slot int) []byte {
	shape := &b.Leaf.Shape
	values, at := b.valuesOf(slot)
	value := values.At(shape, at)
	if !slices.Contains(values.Flags(shape, at, at+1), 0) {
		return value
	}
	var visible []byte
	items := shape.ItemsAt(len(shape.Dimensions) - 1)
	for item, width := 0, shape.Width/items; item < items; item++ {
		depth := values.nullDepth(shape, at, item, items)
		if visible = append(visible, byte(depth)); depth < 0 {
			visible = append(visible, value[item*width:][:width]...)
		}
	}
	return visible
}
