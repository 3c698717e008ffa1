package index

import (
	"context"
	"errors"
	"io/fs"

	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// kindOf returns nil for a type that we do not know.
func (v *view) kindOf(ctx context.Context, metadata *pb.IndexMetadata) (*segment.Type, error) {
	if metadata.Details != nil {
		return typeOf(metadata.Details.TypeUrl), nil
	}
	from, folder, err := v.LocateSegment(metadata)
	if err != nil {
		return nil, err
	}
	return typeByFiles(ctx, indexfile.Folder{Store: from, Path: folder})
}

// typeByFiles identifies a segment that does not name its type. It returns nil if no type's marker is there.
func typeByFiles(ctx context.Context, folder indexfile.Folder) (*segment.Type, error) {
	for _, kind := range types {
		if kind.MarkerFile == "" {
			continue
		}
		if _, err := folder.Store.Stat(ctx, folder.Path+"/"+kind.MarkerFile); err == nil {
			return kind, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, nil
}
