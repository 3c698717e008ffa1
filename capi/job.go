package main

// #include "exports.h"
import "C"

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
)

type job struct {
	ctx      context.Context
	cancel   context.CancelFunc
	progress atomic.Pointer[core.Progress]
	kept     atomic.Pointer[any]
	outcomes atomic.Pointer[[]tableOutcome]
	warnings atomic.Pointer[[]string]
	// stages are those that the caller has yet to take.
	stagesMutex sync.Mutex
	stages      []core.IndexStage
}

func newJob() *job {
	created := new(job)
	created.ctx, created.cancel = context.WithCancel(core.WithIndexStages(core.WithWarnings(context.Background(), created.warn), created.addStage))
	created.report(core.Progress{})
	created.kept.Store(new(any))
	created.warnings.Store(new([]string))
	return created
}

func (j *job) report(progress core.Progress) { j.progress.Store(&progress) }

// keep remembers what a call did, since it returns nothing if it fails.
func (j *job) keep(done any, err error) (any, error) {
	j.kept.Store(&done)
	return done, withReport(err, done)
}

func (j *job) warn(message string) {
	for {
		earlier := j.warnings.Load()
		if j.warnings.CompareAndSwap(earlier, new(append(slices.Clone(*earlier), message))) {
			return
		}
	}
}

// mostStages bounds what a job keeps for a caller that never asks.
const mostStages = 256

// addStage keeps only the last of a run of progress.
func (j *job) addStage(stage core.IndexStage) {
	j.stagesMutex.Lock()
	defer j.stagesMutex.Unlock()
	if last := len(j.stages) - 1; last >= 0 && stage.Event == "progress" && j.stages[last].Event == stage.Event {
		j.stages = j.stages[:last]
	}
	j.stages = append(j.stages[max(0, len(j.stages)-mostStages):], stage)
}

// optionalJob gives a call without a job one that nobody watches.
func optionalJob(handle *C.lancecompact_job) (*job, error) {
	if handle == nil {
		return newJob(), nil
	}
	return lookUp[*job](unsafe.Pointer(handle), "job")
}

//export lancecompact_job_new
func lancecompact_job_new(out **C.lancecompact_job, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "job", errOut, func() (*C.lancecompact_job, error) {
		return (*C.lancecompact_job)(newHandle(newJob())), nil
	})
}

//export lancecompact_job_cancel
func lancecompact_job_cancel(handle *C.lancecompact_job, errOut **C.lancecompact_error) C.lancecompact_status {
	return call(errOut, func() error {
		found, err := lookUp[*job](unsafe.Pointer(handle), "job")
		if err == nil {
			found.cancel()
		}
		return err
	})
}

//export lancecompact_job_progress
func lancecompact_job_progress(
	handle *C.const_job, out *C.lancecompact_progress, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return call(errOut, func() error {
		found, err := lookUp[*job](unsafe.Pointer(handle), "job")
		if err != nil {
			return err
		}
		if out == nil {
			return isNull("progress")
		}
		fields, err := callerStruct(unsafe.Pointer(out), "progress")
		if err != nil {
			return err
		}
		progress := found.progress.Load()
		writeStruct(fields, C.lancecompact_progress{
			rows_done:     C.uint64_t(progress.RowsDone),
			rows_total:    C.uint64_t(progress.RowsTotal),
			bytes_written: C.uint64_t(progress.BytesWritten),
			tasks_done:    C.uint64_t(progress.TasksDone),
			tasks_total:   C.uint64_t(progress.TasksTotal),
		})
		return nil
	})
}

// recall returns, as JSON, something that a job has kept from its calls.
func recall(
	handle *C.const_job, out **C.char, name string, errOut **C.lancecompact_error, kept func(*job) any,
) C.lancecompact_status {
	return produce(out, name, errOut, func() (*C.char, error) {
		found, err := lookUp[*job](unsafe.Pointer(handle), "job")
		if err != nil {
			return nil, err
		}
		return cJSON(kept(found), nil)
	})
}

//export lancecompact_job_report
func lancecompact_job_report(handle *C.const_job, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return recall(handle, out, "report", errOut, func(j *job) any { return j.kept.Load() })
}

//export lancecompact_job_lost_coverage
func lancecompact_job_lost_coverage(handle *C.const_job, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return recall(handle, out, "lost", errOut, func(j *job) any {
		metrics, _ := (*j.kept.Load()).(core.Metrics)
		return listOf(&metrics.LostCoverage)
	})
}

//export lancecompact_job_warnings
func lancecompact_job_warnings(handle *C.const_job, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return recall(handle, out, "warnings", errOut, func(j *job) any { return listOf(j.warnings.Load()) })
}

//export lancecompact_job_take_stages
func lancecompact_job_take_stages(handle *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return recall(handle, out, "stages", errOut, func(j *job) any {
		j.stagesMutex.Lock()
		defer j.stagesMutex.Unlock()
		taken := j.stages
		j.stages = nil
		return listOf(&taken)
	})
}

//export lancecompact_job_outcomes
func lancecompact_job_outcomes(handle *C.const_job, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return recall(handle, out, "outcomes", errOut, func(j *job) any { return listOf(j.outcomes.Load()) })
}

//export lancecompact_job_free
func lancecompact_job_free(handle *C.lancecompact_job) { release[*job](unsafe.Pointer(handle)) }
