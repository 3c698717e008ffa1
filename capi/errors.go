package main

// #include "exports.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/debug"
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
)

var (
	errArgument = errors.New("invalid argument")
	errPanic    = errors.New("internal error")

	notAnError = C.CString("invalid argument: error is NULL, freed or another kind of handle")
)

type failure struct {
	details errorDetails
	message *C.char
}

// errorDetails is what a caller may act on, so that none has to read a message.
type errorDetails struct {
	Status         int32  `json:"status"`
	Message        string `json:"message"`
	Retryable      bool   `json:"retryable"`
	OutcomeUnknown bool   `json:"outcome_unknown"`
	Report         any    `json:"report,omitempty"`
}

func detailsOf(err error) errorDetails {
	partial, _ := errors.AsType[partialError](err)
	return errorDetails{int32(statusOf(err)), err.Error(), core.IsRetryable(err), core.IsOutcomeUnknown(err), partial.report}
}

// partialError is the failure of a call that reports what it had done.
type partialError struct {
	error
	report any
}

func (e partialError) Unwrap() error { return e.error }

func withReport(err error, report any) error {
	if err == nil {
		return nil
	}
	return partialError{err, report}
}

func statusOf(err error) C.lancecompact_status {
	switch {
	case errors.Is(err, errArgument):
		return C.LANCECOMPACT_INVALID
	case errors.Is(err, errPanic):
		return C.LANCECOMPACT_INTERNAL
	}
	return C.lancecompact_status(core.KindOf(err))
}

// call runs the body of an export, and turns its error or panic into a status and an error object.
func call(out **C.lancecompact_error, body func() error) C.lancecompact_status {
	reset(out)
	keepFaultHandlers()
	err := recovering(body)
	if err == nil {
		return C.LANCECOMPACT_OK
	}
	status := statusOf(err)
	if out != nil {
		*out = (*C.lancecompact_error)(newHandle(&failure{detailsOf(err), C.CString(err.Error())}))
	}
	return status
}

// produce is call for an export that returns one value through a pointer.
func produce[T any](out *T, name string, errOut **C.lancecompact_error, body func() (T, error)) C.lancecompact_status {
	return call(errOut, func() error {
		if out == nil {
			return isNull(name)
		}
		reset(out)
		value, err := body()
		if err == nil {
			*out = value
		}
		return err
	})
}

// offer is produce for a value, returned as JSON, that the caller may go without.
func offer(out **C.char, errOut **C.lancecompact_error, body func() (any, error)) C.lancecompact_status {
	return call(errOut, func() error {
		reset(out)
		value, err := body()
		if err == nil && out != nil {
			*out, err = cJSON(value, nil)
		}
		return err
	})
}

func recovering(body func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	return body()
}

// reset zeroes *out byte by byte. It may hold garbage, which a pointer store would show to the garbage collector.
func reset[T any](out *T) {
	if out != nil {
		clear(bytesOf(out))
	}
}

func isNull(name string) error { return fmt.Errorf("%w: %s is NULL", errArgument, name) }

//export lancecompact_error_status
func lancecompact_error_status(handle *C.const_error) C.lancecompact_status {
	found, err := lookUp[*failure](unsafe.Pointer(handle), "error")
	if err != nil {
		return statusOf(err)
	}
	return C.lancecompact_status(found.details.Status)
}

//export lancecompact_error_details
func lancecompact_error_details(handle *C.const_error, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "details", errOut, func() (*C.char, error) {
		found, err := lookUp[*failure](unsafe.Pointer(handle), "error")
		if err != nil {
			return nil, err
		}
		return cJSON(found.details, nil)
	})
}

//export lancecompact_error_message
func lancecompact_error_message(handle *C.const_error) *C.const_char {
	found, err := lookUp[*failure](unsafe.Pointer(handle), "error")
	if err != nil {
		return notAnError
	}
	return found.message
}

//export lancecompact_error_free
func lancecompact_error_free(handle *C.lancecompact_error) {
	if found, ok := release[*failure](unsafe.Pointer(handle)); ok {
		C.free(unsafe.Pointer(found.message))
	}
}
