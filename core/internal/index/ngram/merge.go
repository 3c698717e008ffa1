package ngram

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// copyInputs makes runs of the merge inputs, and returns the rows that must still be read.
func copyInputs(ctx context.Context, job *segment.Build, runs *extsort.SpilledRuns) (*rowscan.Rows, error) {
	inputs, rest, err := job.ChooseInputs(ctx, func(s *segment.Segment) (bool, error) {
		return job.NamesRowsLike(s, addressVersion), s.CheckLayout(ctx, addressVersion, postings)
	})
	if err != nil {
		return nil, err
	}
	rows := *job.Rows
	rows.Fragments = rest
	return &rows, parallel.Run(ctx, job.Budget, len(inputs), func(ctx context.Context, w *parallel.Worker, i int) error {
		return copyInput(ctx, w, inputs[i], runs)
	})
}

func copyInput(ctx context.Context, w *parallel.Worker, input segment.CopiedInput, runs *extsort.SpilledRuns) error {
	from, err := postings.Open(ctx, input.Folder)
	if err != nil {
		return err
	}
	defer from.Close()
	var reader rowset.Reader
	var writer rowset.Writer
	var run []byte
	var last uint32
	addRows := func(rows []uint64) error {
		input.Map(rows)
		writer.Add(rows)
		return ctx.Err()
	}
	err = rowrefs.EachKey(ctx, w, from, func(key []byte, isNull bool, set []byte) error {
		if isNull || le.Uint32(key) >= trigramCount {
			return errs.New(errs.Corrupt, "corrupt file: it has a token that is no trigram")
		}
		if err := reader.Each(rowset.Roaring64, set, addRows); err != nil || writer.Empty() {
			return err
		}
		trigram := le.Uint32(key)
		if trigram < last || len(run) >= w.PageBytes {
			if err := runs.Add(run); err != nil {
				return err
			}
			run = run[:0]
		}
		run, last = appendEntry(run, trigram, &writer), trigram
		return nil
	})
	if err != nil {
		return err
	}
	return runs.Add(run)
}
