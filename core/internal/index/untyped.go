package index

import (
	"context"
	"errors"
	"io/fs"

	"github.com/lancecompact/lancecompact/core/internal/index/btree"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// untypedKind is the one type that we know without its name: the Spark connector commits its segments that way.
var untypedKind = &btree.Type

// kindOf returns nil for a type that we do not know.
func (v *view) kindOf(ctx context.Context, metadata *pb.IndexMetadata) (*segment.Type, error) {
	if metadata.Details != nil {
		return typeOf(metadata.Details.TypeUrl), nil
	}
	from, folder, err := v.LocateSegment(metadata)
	if err == nil {
		_, err = from.Stat(ctx, folder+"/page_lookup.lance") // no other type has a file of this name
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return untypedKind, nil
}
