package budget

import "sync"

// heapFloorBytes is about what a small job allocates. The collector would run a dozen times on the way there.
const heapFloorBytes = 40 << 20

// ballasts are never written to, so they take no memory of their own.
var ballasts = sync.Pool{New: func() any { return new([heapFloorBytes]byte) }}

// RaiseHeapFloor lets more garbage gather between collections, until lower is called. Unlike GOGC, it leaves the
// settings of a Go program that calls us alone.
func RaiseHeapFloor() (lower func()) {
	ballast := ballasts.Get()
	return func() { ballasts.Put(ballast) }
}
