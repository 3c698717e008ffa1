package main

// #include "exports.h"
import "C"

import (
	"context"
	"log/slog"
	"strings"
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
)

// mostEvents wait for a reader. Beyond that, the oldest are dropped.
const mostEvents = 4096

type watch struct {
	*core.Watcher
	events eventQueue
	cancel context.CancelFunc
	ended  chan struct{}
}

// eventQueue is written to one event at a time, as slog does.
type eventQueue chan string

func (q eventQueue) Write(line []byte) (int, error) {
	if len(q) == cap(q) {
		select {
		case <-q:
		default:
		}
	}
	q <- strings.TrimSpace(string(line))
	return len(line), nil
}

func (w *watch) stop() {
	w.cancel()
	<-w.ended
}

func watchOf(handle *C.lancecompact_watch) (*watch, error) {
	return lookUp[*watch](unsafe.Pointer(handle), "watch")
}

//export lancecompact_watch_start
func lancecompact_watch_start(
	handle *C.const_root, pairs *C.const_string, out **C.lancecompact_watch, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "watch", errOut, func() (*C.lancecompact_watch, error) {
		root, err := lookUp[*core.Root](unsafe.Pointer(handle), "root")
		if err != nil {
			return nil, err
		}
		w := &watch{events: make(eventQueue, mostEvents), ended: make(chan struct{})}
		options := core.WatchOptions{Logger: slog.New(slog.NewJSONHandler(w.events, nil))}
		if err := setPairs(pairs, options.Set); err != nil {
			return nil, err
		}
		if w.Watcher, err = core.NewWatcher([]*core.Root{root}, options); err != nil {
			return nil, err
		}
		var ctx context.Context
		ctx, w.cancel = context.WithCancel(context.Background())
		go func() {
			defer close(w.ended)
			defer close(w.events)
			if err := recovering(func() error { return w.Run(ctx) }); err != nil {
				options.Logger.Error("stopped", "error", err.Error())
			}
		}()
		return (*C.lancecompact_watch)(newHandle(w)), nil
	})
}

//export lancecompact_watch_next_event
func lancecompact_watch_next_event(handle *C.lancecompact_watch, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "event", errOut, func() (*C.char, error) {
		w, err := watchOf(handle)
		if err != nil {
			return nil, err
		} else if event, isOpen := <-w.events; isOpen {
			return C.CString(event), nil
		}
		return nil, nil
	})
}

//export lancecompact_watch_status
func lancecompact_watch_status(handle *C.lancecompact_watch, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "status", errOut, func() (*C.char, error) {
		w, err := watchOf(handle)
		if err != nil {
			return nil, err
		}
		return cJSON(w.Status(), nil)
	})
}

//export lancecompact_watch_stop
func lancecompact_watch_stop(handle *C.lancecompact_watch, errOut **C.lancecompact_error) C.lancecompact_status {
	return call(errOut, func() error {
		w, err := watchOf(handle)
		if err == nil {
			w.stop()
		}
		return err
	})
}

//export lancecompact_watch_free
func lancecompact_watch_free(handle *C.lancecompact_watch) {
	if w, isLive := release[*watch](unsafe.Pointer(handle)); isLive {
		w.stop()
	}
}
