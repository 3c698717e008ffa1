package main

import (
	"fmt"
	"sync"
	"unsafe"

	pointer "github.com/mattn/go-pointer"
)

// A slot is what a handle points to. Its value is nil once the handle is released.
type slot struct{ value any }

var (
	slotsLock sync.Mutex
	// Released handles stay allocated for a while. malloc would give a freed address straight to the next
	// handle, and a stale one would then reach somebody else's table.
	released     [4096]unsafe.Pointer
	nextReleased int
)

func newHandle(value any) unsafe.Pointer { return pointer.Save(&slot{value}) }

func lookUp[T any](handle unsafe.Pointer, name string) (T, error) {
	slotsLock.Lock()
	defer slotsLock.Unlock()
	found, value := slotOf[T](handle)
	switch {
	case handle == nil:
		return value, isNull(name)
	case found == nil:
		return value, fmt.Errorf("%w: %s is released or another kind of handle", errArgument, name)
	}
	return value, nil
}

// release ends a live handle to a T and returns its value. It ignores anything else.
func release[T any](handle unsafe.Pointer) (T, bool) {
	slotsLock.Lock()
	defer slotsLock.Unlock()
	found, value := slotOf[T](handle)
	if found == nil {
		return value, false
	}
	found.value = nil
	pointer.Unref(released[nextReleased])
	released[nextReleased] = handle
	nextReleased = (nextReleased + 1) % len(released)
	return value, true
}

func slotOf[T any](handle unsafe.Pointer) (*slot, T) {
	if found, ok := pointer.Restore(handle).(*slot); ok {
		if value, ok := found.value.(T); ok {
			return found, value
		}
	}
	var none T
	return nil, none
}
