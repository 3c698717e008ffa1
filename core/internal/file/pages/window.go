package pages

// WindowBytes is how far a sequential read looks ahead.
const WindowBytes = 256 << 10

// Window reads a range of a file from start to end.
type Window struct {
	file File
	// ready holds the bytes that come next; rest is the range after them.
	ready  []byte
	rest   Extent
	buffer []byte
}

// Open starts on a range.
func (w *Window) Open(file File, where Extent) { w.file, w.ready, w.rest = file, nil, where }

// Capacity is the bytes that the window holds on to.
func (w *Window) Capacity() int { return cap(w.buffer) }

// Remaining counts the bytes that are still to be taken.
func (w *Window) Remaining() int64 { return int64(len(w.ready)) + w.rest.Size }

// Take returns the next n bytes, which stay good until the next call.
func (w *Window) Take(n uint64) ([]byte, error) {
	if n > uint64(len(w.ready)) {
		if err := w.refill(n); err != nil {
			return nil, err
		}
	}
	taken := w.ready[:n:n]
	w.ready = w.ready[n:]
	return taken, nil
}

func (w *Window) refill(need uint64) error {
	remaining := w.Remaining()
	if need > uint64(remaining) {
		return Corrupt("a value of %d bytes runs past the end of its page", need)
	}
	start := w.rest.Position - int64(len(w.ready))
	size := min(remaining, max(int64(need), WindowBytes))
	// Looking ahead is not worth a request.
	if held := int64(len(w.file.Held(start))); held >= int64(need) {
		size = min(size, held)
	}
	var err error
	w.ready, err = w.file.Read(Extent{Position: start, Size: size}, &w.buffer)
	w.rest = Extent{Position: start + size, Size: remaining - size}
	return err
}

// Holds reports whether n bytes at a position of the file are ready.
func (w *Window) Holds(position, n int64) bool {
	return position >= w.rest.Position-int64(len(w.ready)) && position+n <= w.rest.Position
}

// Peek returns n bytes at an offset within a range, which has them, and keeps what follows ready.
func (w *Window) Peek(within Extent, offset, n int64) ([]byte, error) {
	position := within.Position + offset
	if !w.Holds(position, n) {
		w.Open(w.file, Extent{Position: position, Size: within.Size - offset})
		if err := w.refill(uint64(n)); err != nil {
			return nil, err
		}
	}
	return w.ready[int64(len(w.ready))-(w.rest.Position-position):][:n], nil
}

// directCopyBytes is the shortest run of rows that is worth a read of its own.
const directCopyBytes = 16 << 10

// CopyTo copies bytes [from, to) of a range of the window's file.
func (w *Window) CopyTo(out Output, data Extent, from, to int64) error {
	if to-from >= directCopyBytes && !w.Holds(data.Position+from, to-from) {
		return out.Copy(Extent{Position: data.Position + from, Size: to - from})
	}
	run, err := w.Peek(data, from, to-from)
	if err != nil {
		return err
	}
	return out.Put(run)
}
