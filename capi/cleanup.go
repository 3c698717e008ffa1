package main

// #include "exports.h"
import "C"

import "github.com/lancecompact/lancecompact/core"

// settable is a pointer to options that are set by name.
type settable[O any] interface {
	*O
	Set(name, text string) error
}

// withOptions runs a body that takes a dataset and options of type O, and whose value is returned as JSON.
func withOptions[O any, P settable[O]](
	handle *C.const_dataset, pairs *C.const_string, jobHandle *C.lancecompact_job, body func(*core.Dataset, *job, O) (any, error),
) (any, error) {
	dataset, job, err := datasetAndJob(handle, jobHandle)
	if err != nil {
		return nil, err
	}
	var options O
	if err := setPairs(pairs, P(&options).Set); err != nil {
		return nil, err
	}
	return body(dataset, job, options)
}

//export lancecompact_cleanup_describe_options
func lancecompact_cleanup_describe_options(out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "description", errOut, func() (*C.char, error) { return cJSON(core.DescribeCleanupOptions(), nil) })
}

//export lancecompact_dataset_cleanup
func lancecompact_dataset_cleanup(
	handle *C.const_dataset, options *C.const_string, jobHandle *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return offer(out, errOut, func() (any, error) {
		return withOptions(handle, options, jobHandle, func(d *core.Dataset, j *job, o core.CleanupOptions) (any, error) {
			return j.keep(d.CleanupOldVersions(j.ctx, o))
		})
	})
}

//export lancecompact_dataset_explain_cleanup
func lancecompact_dataset_explain_cleanup(
	handle *C.const_dataset, options *C.const_string, jobHandle *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "explanation", errOut, func() (*C.char, error) {
		return cJSON(withOptions(handle, options, jobHandle, func(d *core.Dataset, j *job, o core.CleanupOptions) (any, error) {
			return d.ExplainCleanup(j.ctx, o)
		}))
	})
}

//export lancecompact_maintain_describe_options
func lancecompact_maintain_describe_options(out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "description", errOut, func() (*C.char, error) { return cJSON(core.DescribeMaintainOptions(), nil) })
}

//export lancecompact_dataset_maintain
func lancecompact_dataset_maintain(
	handle *C.lancecompact_dataset, options *C.const_string, jobHandle *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return offer(out, errOut, func() (any, error) {
		return withOptions(handle, options, jobHandle, func(d *core.Dataset, j *job, o core.MaintainOptions) (any, error) {
			return j.keep(d.Maintain(j.ctx, o, j.report))
		})
	})
}
