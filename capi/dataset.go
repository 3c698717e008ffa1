package main

// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
)

func datasetOf(handle *C.const_dataset) (*core.Dataset, error) {
	return lookUp[*core.Dataset](unsafe.Pointer(handle), "dataset")
}

func datasetAndJob(handle *C.const_dataset, jobHandle *C.lancecompact_job) (*core.Dataset, *job, error) {
	dataset, err := datasetOf(handle)
	if err != nil {
		return nil, nil, err
	}
	job, err := optionalJob(jobHandle)
	return dataset, job, err
}

func datasetHandle(dataset *core.Dataset, err error) (*C.lancecompact_dataset, error) {
	if err != nil {
		return nil, err
	}
	return (*C.lancecompact_dataset)(newHandle(dataset)), nil
}

// opening is the arguments of a call that opens a table or a root.
type opening struct {
	*job
	location string
	options  core.OpenOptions
}

func newOpening(uri *C.const_char, options *C.const_open_options, jobHandle *C.lancecompact_job) (o opening, err error) {
	if o.location, err = goString(uri, "uri"); err != nil {
		return o, err
	}
	if o.job, err = optionalJob(jobHandle); err == nil {
		o.options, err = o.openOptions(options)
	}
	return o, err
}

func (j *job) openOptions(options *C.const_open_options) (read core.OpenOptions, err error) {
	given, err := readStruct[C.lancecompact_open_options](unsafe.Pointer(options), "options")
	if err != nil {
		return read, err
	}
	read = core.OpenOptions{Version: uint64(given.version), Tag: C.GoString(given.tag), Warn: j.warn}
	if read.StorageOptions, err = goMap(given.storage_options, "storage_options"); err == nil {
		read.Environment, err = goMap(given.environment, "environment")
	}
	return read, err
}

//export lancecompact_dataset_open
func lancecompact_dataset_open(
	uri *C.const_char, options *C.const_open_options, jobHandle *C.lancecompact_job,
	out **C.lancecompact_dataset, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "dataset", errOut, func() (*C.lancecompact_dataset, error) {
		given, err := newOpening(uri, options, jobHandle)
		if err != nil {
			return nil, err
		}
		return datasetHandle(core.Open(given.ctx, given.location, given.options))
	})
}

//export lancecompact_dataset_close
func lancecompact_dataset_close(handle *C.lancecompact_dataset) {
	release[*core.Dataset](unsafe.Pointer(handle))
}

//export lancecompact_dataset_uri
func lancecompact_dataset_uri(handle *C.const_dataset, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "uri", errOut, func() (*C.char, error) {
		dataset, err := datasetOf(handle)
		if err != nil {
			return nil, err
		}
		return C.CString(dataset.URI()), nil
	})
}

//export lancecompact_dataset_version
func lancecompact_dataset_version(
	handle *C.const_dataset, out *C.uint64_t, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "version", errOut, func() (C.uint64_t, error) {
		dataset, err := datasetOf(handle)
		if err != nil {
			return 0, err
		}
		return C.uint64_t(dataset.Version()), nil
	})
}
