package main

// #include "exports.h"
import "C"

import (
	"encoding/json"
	"fmt"

	"github.com/lancecompact/lancecompact/core"
)

// indexCall holds the arguments that the index calls share.
type indexCall struct {
	*job
	dataset   *core.Dataset
	resources core.Resources
}

// indexArguments are those arguments as C passed them.
type indexArguments struct {
	dataset   *C.const_dataset
	resources *C.const_string
	job       *C.lancecompact_job
}

func (a indexArguments) run(body func(indexCall) error) (err error) {
	var c indexCall
	if c.dataset, c.job, err = datasetAndJob(a.dataset, a.job); err != nil {
		return err
	}
	if err := setPairs(a.resources, c.resources.Set); err != nil {
		return err
	}
	return body(c)
}

// call runs a body that returns nothing.
func (a indexArguments) call(errOut **C.lancecompact_error, body func(indexCall) error) C.lancecompact_status {
	return call(errOut, func() error { return a.run(body) })
}

// produce runs a body whose value is returned as JSON.
func (a indexArguments) produce(
	out **C.char, name string, errOut **C.lancecompact_error, body func(indexCall) (any, error),
) C.lancecompact_status {
	return produce(out, name, errOut, func() (text *C.char, err error) {
		err = a.run(func(c indexCall) (err error) {
			text, err = cJSON(body(c))
			return err
		})
		return text, err
	})
}

// report runs a body whose report the caller may go without.
func (a indexArguments) report(
	out **C.char, errOut **C.lancecompact_error, body func(indexCall) (core.IndexReport, error),
) C.lancecompact_status {
	return offer(out, errOut, func() (report any, err error) {
		err = a.run(func(c indexCall) (err error) {
			report, err = body(c)
			return err
		})
		return report, err
	})
}

// segmentsOf ignores unknown keys, since a newer library may have built the segments.
func segmentsOf(list *C.const_string) ([]core.IndexSegment, error) {
	if list == nil {
		return nil, isNull("segments")
	}
	texts := goStrings(list)
	segments := make([]core.IndexSegment, len(texts))
	for i, text := range texts {
		if err := json.Unmarshal([]byte(text), &segments[i]); err != nil {
			return nil, fmt.Errorf("%w: segment %d: %w", errArgument, i, err)
		}
	}
	return segments, nil
}

//export lancecompact_index_describe
func lancecompact_index_describe(
	dataset *C.const_dataset, job *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, nil, job}.produce(out, "descriptions", errOut, func(c indexCall) (any, error) {
		descriptions, err := c.dataset.DescribeIndices(c.ctx)
		return append([]core.IndexDescription{}, descriptions...), err
	})
}

//export lancecompact_index_statistics
func lancecompact_index_statistics(
	dataset *C.const_dataset, name *C.const_char, job *C.lancecompact_job, out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, nil, job}.produce(out, "statistics", errOut, func(c indexCall) (any, error) {
		index, err := goString(name, "name")
		if err != nil {
			return nil, err
		}
		return c.dataset.IndexStatistics(c.ctx, index)
	})
}

//export lancecompact_index_drop
func lancecompact_index_drop(
	dataset *C.lancecompact_dataset, name *C.const_char, job *C.lancecompact_job, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, nil, job}.call(errOut, func(c indexCall) error {
		index, err := goString(name, "name")
		if err != nil {
			return err
		}
		return c.dataset.DropIndex(c.ctx, index)
	})
}

//export lancecompact_index_remap
func lancecompact_index_remap(
	dataset *C.lancecompact_dataset, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.report(out, errOut, func(c indexCall) (core.IndexReport, error) {
		return c.dataset.RemapIndices(c.ctx, c.resources, c.report)
	})
}

//export lancecompact_index_create
func lancecompact_index_create(
	dataset *C.lancecompact_dataset, text *C.const_char, resources *C.const_string, job *C.lancecompact_job,
	errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.call(errOut, func(c indexCall) error {
		spec, err := decodeStrictly[core.IndexSpec](text, "spec")
		if err != nil {
			return err
		}
		_, err = c.dataset.CreateIndex(c.ctx, spec, c.resources, c.report)
		return err
	})
}

//export lancecompact_index_optimize
func lancecompact_index_optimize(
	dataset *C.lancecompact_dataset, text *C.const_char, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.report(out, errOut, func(c indexCall) (core.IndexReport, error) {
		options, err := optionalJSON[core.OptimizeOptions](text, "options")
		if err != nil {
			return core.IndexReport{}, err
		}
		return c.dataset.OptimizeIndices(c.ctx, options, c.resources, c.report)
	})
}

//export lancecompact_index_build_segment
func lancecompact_index_build_segment(
	dataset *C.const_dataset, text *C.const_char, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.produce(out, "segment", errOut, func(c indexCall) (any, error) {
		spec, err := decodeStrictly[core.IndexSpec](text, "spec")
		if err != nil {
			return nil, err
		}
		return c.dataset.BuildIndexSegment(c.ctx, spec, c.resources, c.report)
	})
}

//export lancecompact_index_merge_segments
func lancecompact_index_merge_segments(
	dataset *C.const_dataset, list, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.produce(out, "segment", errOut, func(c indexCall) (any, error) {
		segments, err := segmentsOf(list)
		if err != nil {
			return nil, err
		}
		return c.dataset.MergeIndexSegments(c.ctx, segments, c.resources, c.report)
	})
}

//export lancecompact_index_join_pieces
func lancecompact_index_join_pieces(
	dataset *C.const_dataset, uuid, indexType *C.const_char, resources *C.const_string, job *C.lancecompact_job,
	errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.call(errOut, func(c indexCall) error {
		id, err := goString(uuid, "uuid")
		if err != nil {
			return err
		}
		kind, err := goString(indexType, "index_type")
		if err != nil {
			return err
		}
		return c.dataset.JoinIndexPieces(c.ctx, id, kind, c.resources)
	})
}

//export lancecompact_index_commit_segments
func lancecompact_index_commit_segments(
	dataset *C.lancecompact_dataset, name, column *C.const_char, list, resources *C.const_string, job *C.lancecompact_job,
	errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.call(errOut, func(c indexCall) error {
		index, err := goString(name, "name")
		if err != nil {
			return err
		}
		path, err := goString(column, "column")
		if err != nil {
			return err
		}
		segments, err := segmentsOf(list)
		if err != nil {
			return err
		}
		return c.dataset.CommitIndexSegments(c.ctx, index, path, segments, c.resources, c.report)
	})
}

//export lancecompact_index_plan_segments
func lancecompact_index_plan_segments(
	dataset *C.const_dataset, text *C.const_char, count C.uint32_t, resources *C.const_string, job *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, resources, job}.produce(out, "plan", errOut, func(c indexCall) (any, error) {
		spec, err := decodeStrictly[core.IndexSpec](text, "spec")
		if err != nil {
			return nil, err
		}
		return c.dataset.PlanIndexSegments(c.ctx, spec, int(count), c.resources, c.report)
	})
}

//export lancecompact_index_discard_segments
func lancecompact_index_discard_segments(
	dataset *C.const_dataset, list *C.const_string, job *C.lancecompact_job, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return indexArguments{dataset, nil, job}.call(errOut, func(c indexCall) error {
		segments, err := segmentsOf(list)
		if err != nil {
			return err
		}
		return c.dataset.DiscardIndexSegments(c.ctx, segments)
	})
}
