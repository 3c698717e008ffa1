package main

// #include "exports.h"
import "C"

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
)

type run struct {
	*core.Run
	started time.Time
	// given is the caller's last word on the time, or nil.
	given atomic.Pointer[time.Duration]
}

func (r *run) elapsed() time.Duration {
	if given := r.given.Load(); given != nil {
		return *given
	}
	return time.Since(r.started)
}

func onRun(handle *C.lancecompact_run, jobHandle *C.lancecompact_job, errOut **C.lancecompact_error, body func(*run, *job) error) C.lancecompact_status {
	return call(errOut, func() error {
		found, err := lookUp[*run](unsafe.Pointer(handle), "run")
		if err != nil {
			return err
		}
		job, err := optionalJob(jobHandle)
		if err != nil {
			return err
		}
		return body(found, job)
	})
}

//export lancecompact_run_start
func lancecompact_run_start(
	handle *C.lancecompact_dataset, options *C.const_string, policyText *C.const_char, jobHandle *C.lancecompact_job,
	out **C.lancecompact_run, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "run", errOut, func() (*C.lancecompact_run, error) {
		r, err := newRequest(handle, options, jobHandle)
		if err != nil {
			return nil, err
		}
		return newRun(policyText, func(policy core.RunPolicy) (*core.Run, error) { return r.dataset.StartRun(r.ctx, r.options, policy) })
	})
}

//export lancecompact_run_start_optimize
func lancecompact_run_start_optimize(
	handle *C.lancecompact_dataset, optionsText, policyText *C.const_char, resources *C.const_string, jobHandle *C.lancecompact_job,
	out **C.lancecompact_run, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "run", errOut, func() (created *C.lancecompact_run, err error) {
		err = indexArguments{handle, resources, jobHandle}.run(func(c indexCall) error {
			options, err := optionalJSON[core.OptimizeOptions](optionsText, "options")
			if err != nil {
				return err
			}
			created, err = newRun(policyText, func(policy core.RunPolicy) (*core.Run, error) {
				return c.dataset.StartOptimizeRun(c.ctx, options, c.resources, policy)
			})
			return err
		})
		return created, err
	})
}

func newRun(policyText *C.const_char, start func(core.RunPolicy) (*core.Run, error)) (*C.lancecompact_run, error) {
	policy, err := optionalJSON[core.RunPolicy](policyText, "policy")
	if err != nil {
		return nil, err
	}
	created := &run{started: time.Now()}
	policy.Elapsed = created.elapsed
	if created.Run, err = start(policy); err != nil {
		return nil, err
	}
	return (*C.lancecompact_run)(newHandle(created)), nil
}

type nextRequest struct {
	Slots          *int     `json:"slots"`
	ElapsedSeconds *float64 `json:"elapsed_seconds"`
}

type nextStep struct {
	Tasks []*core.RunTask `json:"tasks"`
	core.RunState
}

//export lancecompact_run_next
func lancecompact_run_next(handle *C.lancecompact_run, text *C.const_char, out **C.char, errOut **C.lancecompact_error) C.lancecompact_status {
	return produce(out, "step", errOut, func() (*C.char, error) {
		found, err := lookUp[*run](unsafe.Pointer(handle), "run")
		if err != nil {
			return nil, err
		}
		asked, err := optionalJSON[nextRequest](text, "request")
		if err != nil {
			return nil, err
		} else if asked.ElapsedSeconds != nil {
			found.given.Store(new(time.Duration(*asked.ElapsedSeconds * float64(time.Second))))
		}
		tasks := []*core.RunTask{}
		for asked.Slots == nil || len(tasks) < *asked.Slots {
			task, err := found.Next()
			if err != nil {
				return nil, err
			} else if task == nil {
				break
			}
			tasks = append(tasks, task)
		}
		return cJSON(nextStep{tasks, found.State()}, nil)
	})
}

//export lancecompact_run_done
func lancecompact_run_done(handle *C.lancecompact_run, text *C.const_char, errOut **C.lancecompact_error) C.lancecompact_status {
	return onRun(handle, nil, errOut, func(r *run, _ *job) error {
		outcome, err := goString(text, "outcome")
		if err != nil {
			return err
		}
		return r.Done(outcome)
	})
}

//export lancecompact_run_failed
func lancecompact_run_failed(handle *C.lancecompact_run, id C.int64_t, errOut **C.lancecompact_error) C.lancecompact_status {
	return onRun(handle, nil, errOut, func(r *run, _ *job) error { return r.Failed(int(id)) })
}

//export lancecompact_run_tick
func lancecompact_run_tick(handle *C.lancecompact_run, jobHandle *C.lancecompact_job, errOut **C.lancecompact_error) C.lancecompact_status {
	return onRun(handle, jobHandle, errOut, func(r *run, j *job) error {
		err := r.Tick(j.ctx)
		return withReport(err, r.Metrics())
	})
}

//export lancecompact_run_finish
func lancecompact_run_finish(
	handle *C.lancecompact_run, jobHandle *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	reset(out)
	return onRun(handle, jobHandle, errOut, func(r *run, j *job) error {
		err := r.Finish(j.ctx)
		metrics, err := j.keep(r.Metrics(), err)
		if err == nil && out != nil {
			*out, err = cJSON(metrics, nil)
		}
		return err
	})
}

//export lancecompact_run_free
func lancecompact_run_free(handle *C.lancecompact_run) { release[*run](unsafe.Pointer(handle)) }

//export lancecompact_run_execute
func lancecompact_run_execute(
	handle *C.const_dataset, text *C.const_char, repeated C.int32_t, jobHandle *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "outcome", errOut, func() (*C.char, error) {
		dataset, job, err := datasetAndJob(handle, jobHandle)
		if err != nil {
			return nil, err
		}
		task, err := goString(text, "task")
		if err != nil {
			return nil, err
		}
		outcome, err := dataset.ExecuteRunTask(job.ctx, task, repeated != 0, job.report)
		return cText([]byte(outcome), err)
	})
}

//export lancecompact_run_discard
func lancecompact_run_discard(
	handle *C.const_dataset, text *C.const_char, jobHandle *C.lancecompact_job, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return call(errOut, func() error {
		dataset, job, err := datasetAndJob(handle, jobHandle)
		if err != nil {
			return err
		}
		outcome, err := goString(text, "outcome")
		if err != nil {
			return err
		}
		return dataset.DiscardRunOutcome(job.ctx, outcome)
	})
}
