package index

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Discard removes the files of uncommitted segments, if it can see that no version has ever held one.
func Discard(ctx context.Context, from *table.Table, segments []Segment) error {
	if len(segments) == 0 {
		return nil
	}
	folders, oldest := map[string]bool{}, segments[0].DatasetVersion
	for _, each := range segments {
		id, err := writer.ParseID(each.UUID)
		if err != nil {
			return err
		}
		folders[table.SegmentPath(id)], oldest = true, min(oldest, each.DatasetVersion)
	}
	refuse := func(id *pb.IndexMetadata_Id) error {
		if folders[table.SegmentPath(id)] {
			return errs.New(errs.Refused, "the segment %s has been committed", table.SegmentID(id))
		}
		return nil
	}
	refuseAny := func(committed []*pb.IndexMetadata) (err error) {
		for _, each := range committed {
			err = cmp.Or(err, refuse(each.Id))
		}
		return err
	}
	complete, err := from.History(ctx, oldest, func(_ uint64, transaction *pb.Transaction) error {
		err := refuseAny(slices.Concat(transaction.GetCreateIndex().GetAdded(), transaction.GetCreateIndex().GetRemoved()))
		for _, each := range transaction.GetRewrite().GetRewrittenIndexes() {
			err = cmp.Or(err, refuse(each.OldId), refuse(each.NewId))
		}
		return err
	})
	if err != nil || !complete {
		return err
	}
	latest, err := from.Latest(ctx)
	if err != nil {
		return err
	} else if err := refuseAny(latest.Indexes.GetSegments()); err != nil || latest.Version() < oldest {
		return err
	}
	paths := slices.Collect(maps.Keys(folders))
	return work.InParallel(ctx, len(paths), work.SmallReads, func(ctx context.Context, i int) error { return removeFolder(ctx, from.Store, paths[i]) })
}

func removeFolder(ctx context.Context, from store.Store, folder string) error {
	listed, err := from.List(ctx, folder)
	for _, each := range listed {
		err = errors.Join(err, from.Delete(ctx, folder+"/"+each.Name))
	}
	return errors.Join(err, from.Delete(ctx, folder))
}
