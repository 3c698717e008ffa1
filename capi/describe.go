package main

// #include "exports.h"
import "C"

import (
	"encoding/json"

	"github.com/lancecompact/lancecompact/core"
)

// step is a plan, a task or a result.
type step interface {
	json.Marshaler
	json.Unmarshaler
	ReadVersion() uint64
}

// describe reads text into value, and returns what all steps have together with its details.
func describe(
	text *C.const_char, name string, value step, details func() map[string]any,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "description", errOut, func() (*C.char, error) {
		if err := fromJSON(text, name, value); err != nil {
			return nil, err
		}
		normal, err := value.MarshalJSON()
		if err != nil {
			return nil, err
		}
		description := details()
		description["json"], description["read_version"] = string(normal), value.ReadVersion()
		return cText(json.Marshal(description))
	})
}

//export lancecompact_compaction_describe_options
func lancecompact_compaction_describe_options(out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "description", errOut, func() (*C.char, error) {
		return cText(json.Marshal(core.DescribeCompactionOptions()))
	})
}

//export lancecompact_compaction_describe_plan
func lancecompact_compaction_describe_plan(
	text *C.const_char, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return describe(text, "plan", new(core.Plan), func() map[string]any { return map[string]any{} }, out, errOut)
}

//export lancecompact_compaction_describe_task
func lancecompact_compaction_describe_task(
	text *C.const_char, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	task := new(core.Task)
	return describe(text, "task", task, func() map[string]any {
		return map[string]any{"fragments": task.Fragments()}
	}, out, errOut)
}

//export lancecompact_compaction_describe_result
func lancecompact_compaction_describe_result(
	text *C.const_char, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	result := new(core.Result)
	return describe(text, "result", result, func() map[string]any {
		return map[string]any{
			"metrics":            result.Metrics(),
			"original_fragments": result.OriginalFragments(),
			"new_fragments":      result.NewFragments(),
		}
	}, out, errOut)
}

//export lancecompact_index_describe_type
func lancecompact_index_describe_type(name *C.const_char, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "description", errOut, func() (*C.char, error) {
		text, err := goString(name, "name")
		if err != nil {
			return nil, err
		}
		return cJSON(core.FindIndexType(text))
	})
}
