package budget

// Mapped returns zeroed memory outside the Go heap, and what gives it back. On the heap, something this large
// would let as much garbage again pile up before a collection.
func Mapped(size int) (memory []byte, release func(), err error) {
	pool := &Blocks{Size: max(size, 1)}
	if memory, err = pool.Get(); err != nil {
		return nil, nil, err
	}
	pool.Join()
	pool.Put(memory)
	return memory[:size], pool.Leave, nil
}
