package main

// #include "faults.h"
import "C"

import "sync"

var handlersMutex sync.Mutex

func init() { C.lancecompact_note_fault_handlers() }

// keepFaultHandlers sees to it that a fault in Go code is still a panic, whatever the host has installed since.
func keepFaultHandlers() {
	handlersMutex.Lock()
	defer handlersMutex.Unlock()
	C.lancecompact_keep_fault_handlers()
}
