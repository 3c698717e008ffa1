package vector

import (
	"context"
	"path"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

var errLegacy = segment.Outdated("it is a single file of the legacy format")

// The legacy file ends with the position of its description, a version and a magic number. That starts with its length.
const legacyFooterBytes, lengthBytes, mostLegacyBytes = 16, 4, 1 << 30

// legacyDetails knows only IVF_PQ, as Lance wrote it until 0.22, and still does if it is asked to.
func legacyDetails(ctx context.Context, folder indexfile.Folder) (*pb.VectorDetails, error) {
	reader, err := folder.Store.Open(ctx, path.Join(folder.Path, mainFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	unknown := errs.New(errs.Unsupported, "a vector index of the legacy format, other than IVF_PQ, is not supported")
	read := func(at, size int64) ([]byte, error) {
		if at < 0 || size > mostLegacyBytes || at > reader.Size()-size {
			return nil, unknown
		}
		data := make([]byte, size)
		_, err := reader.ReadAt(data, at)
		return data, err
	}
	footer, err := read(reader.Size()-legacyFooterBytes, legacyFooterBytes)
	if err != nil {
		return nil, err
	}
	at := int64(le.Uint64(footer))
	data, err := read(at, lengthBytes)
	if err == nil {
		data, err = read(at+lengthBytes, int64(le.Uint32(data)))
	}
	if err != nil {
		return nil, err
	}
	var described pb.LegacyIndex
	if proto.Unmarshal(data, &described) != nil || len(described.Vector.GetStages()) != 2 || described.Vector.Stages[1].Product == nil {
		return nil, unknown
	}
	product := described.Vector.Stages[1].Product
	return &pb.VectorDetails{Metric: described.Vector.Metric, Product: &pb.VectorDetails_Product{Bits: product.Bits, SubVectors: product.SubVectors}}, nil
}
