package main

// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
)

func rootHandle(root *core.Root, err error) (*C.lancecompact_root, error) {
	if err != nil {
		return nil, err
	}
	return (*C.lancecompact_root)(newHandle(root)), nil
}

func rootAndJob(handle *C.const_root, jobHandle *C.lancecompact_job) (*core.Root, *job, error) {
	root, err := lookUp[*core.Root](unsafe.Pointer(handle), "root")
	if err != nil {
		return nil, nil, err
	}
	job, err := optionalJob(jobHandle)
	return root, job, err
}

//export lancecompact_root_open
func lancecompact_root_open(
	uri *C.const_char, options *C.const_open_options, filter *C.const_char, jobHandle *C.lancecompact_job,
	out **C.lancecompact_root, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "root", errOut, func() (*C.lancecompact_root, error) {
		given, err := newOpening(uri, options, jobHandle)
		if err != nil {
			return nil, err
		}
		tables, err := optionalJSON[core.TableFilter](filter, "filter")
		if err != nil {
			return nil, err
		}
		return rootHandle(core.OpenRoot(given.location, given.options, tables))
	})
}

//export lancecompact_namespace_root
func lancecompact_namespace_root(
	handle *C.const_namespace, database *C.const_string, filter *C.const_char, out **C.lancecompact_root, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "root", errOut, func() (*C.lancecompact_root, error) {
		namespace, err := lookUp[*core.Namespace](unsafe.Pointer(handle), "namespace")
		if err != nil {
			return nil, err
		}
		tables, err := optionalJSON[core.TableFilter](filter, "filter")
		if err != nil {
			return nil, err
		}
		return rootHandle(namespace.Root(goStrings(database), tables))
	})
}

//export lancecompact_dataset_root
func lancecompact_dataset_root(handle *C.const_dataset, out **C.lancecompact_root, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "root", errOut, func() (*C.lancecompact_root, error) {
		dataset, err := datasetOf(handle)
		if err != nil {
			return nil, err
		}
		return rootHandle(dataset.Root(), nil)
	})
}

//export lancecompact_root_close
func lancecompact_root_close(handle *C.lancecompact_root) {
	release[*core.Root](unsafe.Pointer(handle))
}

//export lancecompact_root_maintain
func lancecompact_root_maintain(
	handle *C.const_root, pairs *C.const_string, jobHandle *C.lancecompact_job, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return call(errOut, func() error {
		root, job, err := rootAndJob(handle, jobHandle)
		if err != nil {
			return err
		}
		job.outcomes.Store(nil)
		var options core.MaintainOptions
		if err := setPairs(pairs, options.Set); err != nil {
			return err
		}
		outcomes, err := root.Maintain(job.ctx, options, job.report)
		job.outcomes.Store(new(describeOutcomes(outcomes, "report", hasBegun)))
		return err
	})
}

//export lancecompact_root_tables
func lancecompact_root_tables(
	handle *C.const_root, pairs *C.const_string, jobHandle *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "tables", errOut, func() (*C.char, error) {
		root, job, err := rootAndJob(handle, jobHandle)
		if err != nil {
			return nil, err
		}
		var options core.MaintainOptions
		if err := setPairs(pairs, options.Set); err != nil {
			return nil, err
		}
		outcomes, err := root.ByNeed(job.ctx, options)
		answer := map[string]any{"tables": describeOutcomes(outcomes, "need", func(float64) bool { return false }), "max_seconds": nil}
		if limit := options.Compaction.MaxDuration; limit != nil {
			answer["max_seconds"] = limit.Seconds()
		}
		return cJSON(answer, err)
	})
}
