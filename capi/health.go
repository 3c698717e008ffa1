package main

// #include "exports.h"
import "C"

import "github.com/lancecompact/lancecompact/core"

//export lancecompact_dataset_inspect
func lancecompact_dataset_inspect(
	handle *C.const_dataset, options *C.const_string, jobHandle *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "inspection", errOut, func() (*C.char, error) {
		return cJSON(withOptions(handle, options, jobHandle, func(d *core.Dataset, j *job, o core.CompactionOptions) (any, error) {
			return d.Inspect(j.ctx, o)
		}))
	})
}

//export lancecompact_dataset_verify
func lancecompact_dataset_verify(
	dataset *C.const_dataset, text *C.const_char, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.produce(out, "verification", errOut, func(c indexCall) (any, error) {
		options, err := optionalJSON[core.VerifyOptions](text, "options")
		if err != nil {
			return nil, err
		}
		return c.dataset.Verify(c.ctx, options, c.resources, c.report)
	})
}
