package rowrefs

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
)

// JoinFiles writes the rows of one file from each of some folders, in order, and returns how many there are. Each file
// goes to visit too. They must have the leaves of to, which the caller finishes.
func JoinFiles(ctx context.Context, b *budget.Budget, folders []indexfile.Folder, name string, to *file.Writer, visit func(int, *indexfile.File) error) (rows int, _ error) {
	for i, folder := range folders {
		from, err := folder.Open(ctx, name)
		if err != nil {
			return 0, err
		}
		if err = appendFile(ctx, b, from, to); err == nil {
			err = visit(i, from)
		}
		if from.Close(); err != nil {
			return 0, err
		}
		rows += from.Rows
	}
	return rows, nil
}

func appendFile(ctx context.Context, b *budget.Budget, from *indexfile.File, to *file.Writer) error {
	if !slices.EqualFunc(from.Leaves, to.Leaves, func(a, b *batch.Leaf) bool { return a.Field.LogicalType == b.Field.LogicalType }) {
		return errs.New(errs.Corrupt, "%s: corrupt file: it lacks the columns of the file that it is a part of", from.Name)
	}
	for i := 0; i < len(to.Leaves) && from.Rows > 0; i++ {
		column, err := from.Column(from.Leaves[i])
		if err == nil {
			err = copyPages(ctx, b, column, to.Leaves[i], to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
