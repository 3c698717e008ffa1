package main

// #include "exports.h"
import "C"

//export lancecompact_dataset_fragment_ids
func lancecompact_dataset_fragment_ids(handle *C.const_dataset, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "ids", errOut, func() (*C.char, error) {
		dataset, err := datasetOf(handle)
		if err != nil {
			return nil, err
		}
		return cJSON(dataset.FragmentIDs(), nil)
	})
}

//export lancecompact_index_list_segments
func lancecompact_index_list_segments(
	dataset *C.const_dataset, job *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, nil, job}.produce(out, "segments", errOut, func(c indexCall) (any, error) {
		return c.dataset.ListIndexSegments(c.ctx)
	})
}
