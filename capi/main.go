// Command capi is liblancecompact: the exports that include/lancecompact.h declares.
// They translate arguments and results, and leave every decision to package core.
package main

// #cgo CFLAGS: -I${SRCDIR}/../include
// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/cli"
)

var version = C.CString(core.Version)

//export lancecompact_version
func lancecompact_version() *C.const_char { return version }

//export lancecompact_free
func lancecompact_free(memory unsafe.Pointer) { C.free(memory) }

//export lancecompact_main
func lancecompact_main(arguments *C.const_string) (code C.int32_t) {
	// A panic would leave the code of a failure.
	code = 1
	_ = recovering(func() error {
		code = C.int32_t(cli.Main(goStrings(arguments)))
		return nil
	})
	return code
}

func main() {}
