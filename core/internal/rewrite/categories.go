package rewrite

import (
	"cmp"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// categories unites the dictionaries of an Arrow dictionary's sources, so that shuffled pages can each have all of it.
// Users see its order, and its unused values.
type categories struct {
	leaf     *batch.Leaf
	maxBytes int

	mutex sync.Mutex
	// all is nil once it has grown too large to repeat. Each page then has only its own values.
	all *batch.Dictionary
	// firstSeen has the earliest live row whose dictionary had each value, and the value's key there.
	firstSeen []sighting
}

type sighting struct{ row, key int }

func (a sighting) compare(b sighting) int {
	return cmp.Or(cmp.Compare(a.row, b.row), cmp.Compare(a.key, b.key))
}

func newCategories(leaf *batch.Leaf, maxBytes int) *categories {
	return &categories{leaf: leaf, maxBytes: maxBytes, all: newDictionary()}
}

func newDictionary() *batch.Dictionary {
	d := new(batch.Dictionary)
	d.Reset()
	return d
}

// add takes a batch that starts at a live row.
func (c *categories) add(b *batch.Batch, row int) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.all == nil {
		return nil
	}
	note := func(key int, value []byte) error {
		if at := int(c.all.Intern(&c.leaf.Shape, value)); at == len(c.firstSeen) {
			c.firstSeen = append(c.firstSeen, sighting{row, key})
		} else if seen := (sighting{row, key}); seen.compare(c.firstSeen[at]) < 0 {
			c.firstSeen[at] = seen
		}
		return nil
	}
	if own := b.Dictionary(); own == nil {
		_ = b.EachValue(note)
	} else {
		for key := range own.Count {
			_ = note(key, own.At(&c.leaf.Shape, key))
		}
	}
	switch {
	case c.all.Count > c.leaf.MaxKeys:
		// Stock Lance could not put neighbouring rows in one array.
		return errs.New(errs.Refused, "the rows cannot be sorted, since the dictionaries of column %q have more distinct values than its keys can count, %d",
			c.leaf.Field.Path(), c.leaf.MaxKeys)
	case c.leaf.KeyBytes >= 4 && c.all.Size() > c.maxBytes:
		c.all, c.firstSeen = nil, nil
	}
	return nil
}

// finish puts the values in the order of the sources, whichever thread met them first. c may be nil.
func (c *categories) finish() {
	if c == nil || c.all == nil {
		return
	}
	keys, ordered := make([]int, c.all.Count), newDictionary()
	for key := range keys {
		keys[key] = key
	}
	slices.SortFunc(keys, func(a, b int) int { return c.firstSeen[a].compare(c.firstSeen[b]) })
	for _, key := range keys {
		ordered.Intern(&c.leaf.Shape, c.all.At(&c.leaf.Shape, key))
	}
	c.all = ordered
}

// keyed returns the rows of a flat batch as keys.
func (c *categories) keyed(flat *batch.Batch) *batch.Batch {
	own, shape := newDictionary(), &c.leaf.Shape
	for key := 0; c.all != nil && key < c.all.Count; key++ {
		own.Intern(shape, c.all.At(shape, key))
	}
	keyed := new(batch.Batch)
	keyed.Reset(c.leaf)
	keyed.Rows, keyed.Rep, keyed.Def = flat.Rows, flat.Rep, flat.Def
	keys, slot := keyed.SetKeys(own, flat.Count), 0
	for level := range flat.Levels() {
		if def := flat.DefAt(level); def == 0 {
			keys[slot] = own.Intern(shape, flat.At(shape, slot))
			slot++
		} else if def <= c.leaf.VisibleDef {
			slot++
		}
	}
	return keyed
}
