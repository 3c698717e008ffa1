package main

// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
)

// request holds the arguments that planning and committing calls share.
type request struct {
	*job
	dataset *core.Dataset
	options core.CompactionOptions
}

func newRequest(handle *C.const_dataset, options *C.const_string, jobHandle *C.lancecompact_job) (*request, error) {
	dataset, job, err := datasetAndJob(handle, jobHandle)
	if err != nil {
		return nil, err
	}
	created := &request{job: job, dataset: dataset}
	return created, setPairs(options, created.options.Set)
}

// commit checks out before it runs work, so that a bad argument is never reported after a commit.
func (r *request) commit(out *C.lancecompact_compaction_metrics, work func() (core.Metrics, error)) error {
	fields, err := callerStruct(unsafe.Pointer(out), "metrics")
	if err != nil {
		return err
	}
	metrics, err := work()
	if _, err = r.keep(metrics, err); err != nil && !metrics.Changed() {
		return err
	}
	weakened := map[string]bool{}
	for _, lost := range metrics.LostCoverage {
		weakened[lost.Index] = true
	}
	writeStruct(fields, C.lancecompact_compaction_metrics{
		fragments_removed: C.uint64_t(metrics.FragmentsRemoved),
		fragments_added:   C.uint64_t(metrics.FragmentsAdded),
		files_removed:     C.uint64_t(metrics.FilesRemoved),
		files_added:       C.uint64_t(metrics.FilesAdded),
		indexes_weakened:  C.uint64_t(len(weakened)),
	})
	return err
}

//export lancecompact_compaction_check_options
func lancecompact_compaction_check_options(options *C.const_string, errOut **C.lancecompact_error) C.lancecompact_status {
	return call(errOut, func() error { return setPairs(options, new(core.CompactionOptions).Set) })
}

//export lancecompact_dataset_compact
func lancecompact_dataset_compact(
	handle *C.lancecompact_dataset, options *C.const_string, jobHandle *C.lancecompact_job,
	out *C.lancecompact_compaction_metrics, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return call(errOut, func() error {
		r, err := newRequest(handle, options, jobHandle)
		if err != nil {
			return err
		}
		return r.commit(out, func() (core.Metrics, error) { return r.dataset.Compact(r.ctx, r.options, r.report) })
	})
}

//export lancecompact_compaction_plan
func lancecompact_compaction_plan(
	handle *C.const_dataset, options *C.const_string, jobHandle *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "plan", errOut, func() (*C.char, error) {
		r, err := newRequest(handle, options, jobHandle)
		if err != nil {
			return nil, err
		}
		plan, err := r.dataset.PlanCompaction(r.ctx, r.options)
		if err != nil {
			return nil, err
		}
		return cText(plan.MarshalJSON())
	})
}

//export lancecompact_compaction_tasks
func lancecompact_compaction_tasks(text *C.const_char, out ***C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "tasks", errOut, func() (**C.char, error) {
		var plan core.Plan
		if err := fromJSON(text, "plan", &plan); err != nil {
			return nil, err
		}
		var tasks [][]byte
		for _, task := range plan.Tasks() {
			data, err := task.MarshalJSON()
			if err != nil {
				return nil, err
			}
			tasks = append(tasks, data)
		}
		return cStrings(tasks), nil
	})
}

//export lancecompact_compaction_execute
func lancecompact_compaction_execute(
	handle *C.const_dataset, text *C.const_char, jobHandle *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "result", errOut, func() (*C.char, error) {
		dataset, job, err := datasetAndJob(handle, jobHandle)
		if err != nil {
			return nil, err
		}
		var task core.Task
		if err := fromJSON(text, "task", &task); err != nil {
			return nil, err
		}
		result, err := task.Execute(job.ctx, dataset, job.report)
		if err != nil {
			return nil, err
		}
		return cText(result.MarshalJSON())
	})
}

//export lancecompact_compaction_commit
func lancecompact_compaction_commit(
	handle *C.lancecompact_dataset, texts, options *C.const_string, jobHandle *C.lancecompact_job,
	out *C.lancecompact_compaction_metrics, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return call(errOut, func() error {
		r, err := newRequest(handle, options, jobHandle)
		if err != nil {
			return err
		}
		results, err := resultsOf(texts)
		if err != nil {
			return err
		}
		return r.commit(out, func() (core.Metrics, error) { return r.dataset.CommitCompaction(r.ctx, results, r.options) })
	})
}

//export lancecompact_compaction_discard
func lancecompact_compaction_discard(
	handle *C.const_dataset, texts *C.const_string, jobHandle *C.lancecompact_job, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return call(errOut, func() error {
		dataset, job, err := datasetAndJob(handle, jobHandle)
		if err != nil {
			return err
		}
		results, err := resultsOf(texts)
		if err != nil {
			return err
		}
		return dataset.DiscardCompaction(job.ctx, results)
	})
}

func resultsOf(texts *C.const_string) (results []*core.Result, err error) {
	if texts == nil {
		return nil, isNull("results")
	}
	for i, text := range goStrings(texts) {
		results = append(results, new(core.Result))
		if err := results[i].UnmarshalJSON([]byte(text)); err != nil {
			return nil, err
		}
	}
	return results, nil
}
