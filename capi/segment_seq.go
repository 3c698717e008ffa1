package main

// #include "exports.h"
import "C"

//export lancecompact_segment_seq_backfill
func lancecompact_segment_seq_backfill(
	dataset *C.lancecompact_dataset, job *C.lancecompact_job, out *C.uint64_t, errOut **C.lancecompact_error,
) C.lancecompact_status {
	reset(out)
	return indexArguments{dataset, nil, job}.call(errOut, func(c indexCall) error {
		numbered, err := c.dataset.BackfillSegmentSeq(c.ctx)
		if err == nil && out != nil {
			*out = C.uint64_t(numbered)
		}
		return err
	})
}

//export lancecompact_segment_seq_repair
func lancecompact_segment_seq_repair(
	dataset *C.lancecompact_dataset, job *C.lancecompact_job, out *C.int32_t, errOut **C.lancecompact_error,
) C.lancecompact_status {
	reset(out)
	return indexArguments{dataset, nil, job}.call(errOut, func(c indexCall) error {
		repaired, err := c.dataset.RepairSegmentSeq(c.ctx)
		if err == nil && repaired && out != nil {
			*out = 1
		}
		return err
	})
}

//export lancecompact_segment_seq_enforce
func lancecompact_segment_seq_enforce(
	dataset *C.lancecompact_dataset, enforce C.int32_t, job *C.lancecompact_job, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, nil, job}.call(errOut, func(c indexCall) error {
		return c.dataset.EnforceSegmentSeq(c.ctx, enforce != 0)
	})
}
