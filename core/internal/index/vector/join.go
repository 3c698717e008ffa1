package vector

import (
	"context"
	"maps"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// joinRanges copies the partitions that each range of a remap wrote.
func joinRanges(ctx context.Context, job *segment.Remap, ranges []indexfile.Folder) (written segment.Written, _ error) {
	opened, err := openForRemap(ctx, job.From)
	if err != nil {
		return written, err
	}
	defer opened.close()
	x, err := opened.findPartitions()
	if err != nil {
		return written, err
	}
	j := &joining{x, job, ranges}
	out, bounds, err := j.copy(ctx, codesFile, x.codes, func(*indexfile.File, int, int) error { return nil })
	if err == nil {
		err = x.partitions.finish(x.codes, out, bounds, bounds[len(bounds)-1], x.codes.Schema.Metadata)
	}
	if err == nil {
		err = j.joinMain(ctx, bounds)
	}
	return segment.Written{Details: job.From.Details, Version: job.From.Version}, err
}

type joining struct {
	*partitioned
	job    *segment.Remap
	ranges []indexfile.Folder
}

// copy joins one file of each range, which visit sees with its partitions. It returns the bounds of them all.
func (j *joining) copy(ctx context.Context, name string, like *indexfile.File, visit func(f *indexfile.File, first, end int) error) (*file.Writer, []int, error) {
	out, err := j.job.To.Create(ctx, name, like.Version, like.Leaves, like.Size)
	if err != nil {
		return nil, nil, err
	}
	bounds := make([]int, j.partitions.count()+1)
	_, err = rowrefs.JoinFiles(ctx, j.job.Budget, j.ranges, name, out, func(i int, f *indexfile.File) error {
		own, err := readPartitions(f)
		if err != nil {
			return err
		} else if len(own.bounds) != len(bounds) {
			return corrupt(f, "it has %d partitions of %d", own.count(), j.partitions.count())
		}
		for p, row := range own.bounds {
			bounds[p] += row
		}
		first, end := j.partitions.in(segment.Range{Index: i, Count: len(j.ranges)})
		return visit(f, first, end)
	})
	return out, bounds, err
}

func (j *joining) joinMain(ctx context.Context, codeBounds []int) error {
	if j.graphs.rows() == 0 {
		return j.job.To.CopyFile(ctx, j.job.From.Folder, mainFile)
	} else if j.main.Rows == 0 {
		out, err := j.job.To.Create(ctx, mainFile, j.main.Version, j.main.Leaves, 0)
		if err != nil {
			return err
		}
		return j.graphs.finish(j.main, out, codeBounds, 0, j.main.Schema.Metadata)
	}
	var heads []*graphHead
	out, bounds, err := j.copy(ctx, mainFile, j.main, func(f *indexfile.File, first, end int) error {
		own, err := (&index{main: f}).graphHeads()
		if err != nil {
			return err
		} else if len(own) != j.graphs.count() {
			return corrupt(f, "it describes %d graphs of %d", len(own), j.graphs.count())
		}
		heads = append(heads, own[first:end]...)
		return nil
	})
	if err != nil {
		return err
	}
	metadata := maps.Clone(j.main.Schema.Metadata)
	if metadata[graphsKey], err = marshalGraphHeads(heads); err != nil {
		return err
	}
	return j.graphs.finish(j.main, out, bounds, bounds[len(heads)], metadata)
}
