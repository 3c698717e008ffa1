package fm

import "slices"

// sortSuffixes fills order with the starts of a text's suffixes, lowest first, by induced sorting (SA-IS).
// The text's symbols are below alphabet.
//
// A suffix is small if it is lower than the next, and large otherwise. A turn is a small one that follows a large one.
// The order of the turns gives that of all the others.
func sortSuffixes[S byte | int32](text []S, order []int32, alphabet int) {
	if len(text) < 2 {
		clear(order)
		return
	}
	b := buckets[S]{text: text, sizes: make([]int32, alphabet), next: make([]int32, alphabet)}
	for _, symbol := range text {
		b.sizes[symbol]++
	}
	turns := findTurns(text)
	clear(order)
	b.toEnds()
	for _, turn := range turns {
		b.next[text[turn]]--
		order[b.next[text[turn]]] = turn
	}
	b.induce(order, false)
	sorted := sortTurns(text, order, turns)
	clear(order[len(sorted):])
	b.toEnds()
	for i, turn := range slices.Backward(sorted) {
		order[i] = 0
		b.next[text[turn]]--
		order[b.next[text[turn]]] = turn
	}
	b.induce(order, true)
}

// findTurns lists them in the order of the text.
func findTurns[S byte | int32](text []S) []int32 {
	turns := make([]int32, len(text)/2+1)
	at, isSmall := len(turns)-1, 0
	for i := len(text) - 1; i > 0; i-- {
		wasSmall := isSmall
		isSmall = count(int(text[i-1]) < int(text[i])+wasSmall)
		turns[at] = int32(i)
		at -= wasSmall &^ isSmall
	}
	return turns[at+1:]
}

// count compiles to no branch.
func count(condition bool) (n int) {
	if condition {
		n = 1
	}
	return n
}

// buckets are the parts of the order whose suffixes start with each symbol.
type buckets[S byte | int32] struct {
	text        []S
	sizes, next []int32
}

func (b *buckets[S]) toEnds() {
	var end int32
	for symbol, size := range b.sizes {
		end += size
		b.next[symbol] = end
	}
}

// induce places the large suffixes from the turns, and then the small ones from those. While it runs, an entry is
// inverted if the suffix before it is not for this sweep to place. Unless it keeps all, only the turns remain, inverted.
func (b *buckets[S]) induce(order []int32, keepsAll bool) {
	text, next, keep := b.text, b.next, -int32(count(keepsAll))
	b.toEnds()
	for symbol, size := range b.sizes {
		next[symbol] -= size
	}
	placeLarge := func(start int32) {
		symbol := text[start]
		order[next[symbol]] = start ^ -int32(count(text[max(start, 1)-1] < symbol))
		next[symbol]++
	}
	placeLarge(int32(len(text) - 1))
	for i := range order {
		if start := order[i]; start > 0 {
			order[i] = ^start & keep
			placeLarge(start - 1)
		} else if start < 0 {
			order[i] = ^start
		}
	}
	b.toEnds()
	for i := len(order) - 1; i >= 0; i-- {
		if start := order[i] - 1; start >= 0 {
			symbol := text[start]
			next[symbol]--
			order[next[symbol]] = start ^ -int32(count(text[max(start, 1)-1] > symbol))
		} else if keepsAll && start < -1 {
			order[i] = ^order[i]
		}
	}
}

// sortTurns takes an order that has the turns, inverted, by their text up to the next. It returns them at its front, in
// the order of their suffixes.
func sortTurns[S byte | int32](text []S, order, turns []int32) []int32 {
	found := 0
	for _, start := range order {
		order[found] = ^start
		found += count(start < 0)
	}
	// Turns are never neighbours, so half of its start gives each a slot of its own. The last is like no other.
	sorted, slots := order[:len(turns)], order[len(turns):]
	for i, turn := range turns {
		if slots[turn/2] = 0; i+1 < len(turns) {
			slots[turn/2] = turns[i+1] - turn + 1
		}
	}
	var names int32
	var last []S
	for _, turn := range sorted {
		if piece := text[turn:][:slots[turn/2]]; len(piece) == 0 || !slices.Equal(piece, last) {
			names, last = names+1, piece
		}
		slots[turn/2] = names - 1
	}
	if int(names) == len(turns) {
		return sorted
	}
	for i, turn := range turns {
		slots[i] = slots[turn/2]
	}
	sortSuffixes(slots[:len(turns)], sorted, int(names))
	for i, position := range sorted {
		sorted[i] = turns[position]
	}
	return sorted
}
