package main

// #include "exports.h"
import "C"

import (
	"encoding/json"

	"github.com/lancecompact/lancecompact/core"
)

//export lancecompact_optimize_plan
func lancecompact_optimize_plan(
	dataset *C.const_dataset, text *C.const_char, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.produce(out, "plan", errOut, func(c indexCall) (any, error) {
		options, err := optionalJSON[core.OptimizeOptions](text, "options")
		if err != nil {
			return nil, err
		}
		return c.dataset.PlanOptimizeIndices(c.ctx, options, c.resources, c.report)
	})
}

//export lancecompact_optimize_execute
func lancecompact_optimize_execute(
	dataset *C.const_dataset, text *C.const_char, results, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.produce(out, "result", errOut, func(c indexCall) (any, error) {
		step, err := goString(text, "step")
		if err != nil {
			return nil, err
		}
		result, err := c.dataset.ExecuteOptimizeStep(c.ctx, step, goStrings(results), c.resources, c.report)
		return json.RawMessage(result), err
	})
}

//export lancecompact_optimize_commit
func lancecompact_optimize_commit(
	dataset *C.lancecompact_dataset, results, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.report(out, errOut, func(c indexCall) (core.IndexReport, error) {
		return c.dataset.CommitOptimizeIndices(c.ctx, goStrings(results), c.resources, c.report)
	})
}
