package extsort

import "slices"

// Piece is about a page of consecutive rows of the result: all null, or none. It is good until its thread's next one.
type Piece struct {
	order Order
	w     *sortWorker
}

// Next gives a thread the lowest rows that are left, which are none at the end. One thread at a time may call it.
// It only copies: the work is in Unpack.
func (s *Sorter) Next(thread int) (Piece, error) {
	w := &s.workers[thread]
	w.reset()
	err := s.takeNulls(w, s.budget.PageBytes/(8+s.order.Width))
	if err == nil && len(w.numbers) == 0 {
		err = s.last.take(w, s.budget.PageBytes)
	}
	return Piece{s.order, w}, err
}

// takeNulls puts the references of about the given number of nulls in the worker's numbers.
func (s *Sorter) takeNulls(w *sortWorker, rows int) error {
	for w.numbers = w.numbers[:0]; len(s.nulls) > 0 && len(w.numbers) <= rows; s.nulls = s.nulls[1:] {
		start, n := len(w.numbers), s.nulls[0].size/8
		w.numbers = grow(w.numbers, n)[:start+n]
		if err := s.scratch.Get(bytesOf(w.numbers[start:]), s.nulls[0].position); err != nil {
			return err
		}
	}
	return nil
}

// Rows counts the piece's rows, until Unpack.
func (p Piece) Rows() int { return len(p.w.numbers) + len(p.w.entries) }

// IsNull says whether the piece is of nulls.
func (p Piece) IsNull() bool { return len(p.w.entries) == 0 }

// References is Unpack without the values.
func (p Piece) References() []uint64 {
	w := p.w
	if p.IsNull() {
		return w.numbers
	}
	w.sortTaken()
	w.numbers = grow(w.numbers[:0], len(w.entries))[:len(w.entries)]
	for i, e := range w.entries {
		if w.numbers[i] = e.ref; len(w.records) > 0 {
			w.numbers[i] = w.reference(e)
		}
	}
	return w.numbers
}

// Unpack sorts the piece and returns its references. Unless it is of nulls, it appends the values to others.
func (p Piece) Unpack(values *Values) (refs []uint64) {
	w := p.w
	if p.IsNull() {
		return w.numbers
	}
	w.sortTaken()
	numbers := grow(w.numbers[:0], len(w.entries))[:len(w.entries)]
	if w.numbers = numbers; p.order.Narrow() {
		for i, e := range w.entries {
			numbers[i] = e.key
		}
		values.Data = p.order.AppendValues(values.Data, numbers)
		for i, e := range w.entries {
			numbers[i] = e.ref
		}
		return numbers
	}
	data, offsets := grow(values.Data, len(w.records)-recordHeader*len(w.entries)), values.Offsets
	for i, e := range w.entries {
		w.touchAhead(w.entries, i)
		value := w.value(e)
		if p.order.Kind == Signed {
			value[0] ^= 0x80
			slices.Reverse(value)
		}
		if data, numbers[i] = append(data, value...), w.reference(e); offsets != nil {
			offsets = append(offsets, len(data))
		}
	}
	values.Data, values.Offsets = data, offsets
	return numbers
}
