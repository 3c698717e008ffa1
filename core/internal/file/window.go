package file

// windowBytes is how far a sequential read looks ahead.
const windowBytes = 256 << 10

// window reads a range of a file from start to end.
type window struct {
	file *File
	// ready holds the bytes that come next; rest is the range after them.
	ready  []byte
	rest   extent
	buffer []byte
}

func (w *window) open(file *File, where extent) { w.file, w.ready, w.rest = file, nil, where }

func (w *window) remaining() int64 { return int64(len(w.ready)) + w.rest.size }

// take returns the next n bytes, which stay good until the next call.
func (w *window) take(n uint64) ([]byte, error) {
	if n > uint64(len(w.ready)) {
		if err := w.refill(n); err != nil {
			return nil, err
		}
	}
	taken := w.ready[:n:n]
	w.ready = w.ready[n:]
	return taken, nil
}

func (w *window) refill(need uint64) error {
	remaining := w.remaining()
	if need > uint64(remaining) {
		return corrupt("a value of %d bytes runs past the end of its page", need)
	}
	start := w.rest.position - int64(len(w.ready))
	size := min(remaining, max(int64(need), windowBytes))
	// Looking ahead is not worth a request.
	if held := int64(len(w.file.heldFrom(start))); held >= int64(need) {
		size = min(size, held)
	}
	var err error
	w.ready, err = w.file.read(extent{start, size}, &w.buffer)
	w.rest = extent{start + size, remaining - size}
	return err
}

// holds reports whether n bytes at a position of the file are ready.
func (w *window) holds(position, n int64) bool {
	return position >= w.rest.position-int64(len(w.ready)) && position+n <= w.rest.position
}

// peek returns n bytes at an offset within a range, which has them, and keeps what follows ready.
func (w *window) peek(within extent, offset, n int64) ([]byte, error) {
	position := within.position + offset
	if !w.holds(position, n) {
		w.open(w.file, extent{position, within.size - offset})
		if err := w.refill(uint64(n)); err != nil {
			return nil, err
		}
	}
	return w.ready[int64(len(w.ready))-(w.rest.position-position):][:n], nil
}
