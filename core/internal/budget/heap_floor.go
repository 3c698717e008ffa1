package budget

import "sync"

// heapFloorBytes is about what a small job allocates. The collector would run a dozen times on the way there.
const heapFloorBytes = 32 << 20

// ballast is never written to, so it takes no memory of its own.
var ballast = sync.OnceValue(func() []byte { return make([]byte, heapFloorBytes) })

// RaiseHeapFloor lets more garbage gather between collections, from now on. Unlike GOGC, it changes no setting of a
// Go program that calls us.
func RaiseHeapFloor() { ballast() }
