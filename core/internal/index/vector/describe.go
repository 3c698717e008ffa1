package vector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const matrixRotation = 1

// detailsOf reads a segment's details, or works them out from its files if it has none.
func detailsOf(ctx context.Context, s *segment.Segment) (*pb.VectorDetails, error) {
	details := &pb.VectorDetails{}
	if len(s.Details) > 0 {
		if err := proto.Unmarshal(s.Details, details); err != nil {
			return nil, errs.New(errs.Corrupt, "the details of the vector index do not parse: %w", err)
		}
		return details, nil
	}
	x, err := open(ctx, s.Folder)
	if errors.Is(err, errLegacy) {
		return legacyDetails(ctx, s.Folder)
	} else if err != nil {
		return nil, err
	}
	defer x.close()
	details.Metric = pb.VectorDetails_Metric(pb.VectorDetails_Metric_value[strings.ToUpper(x.metric)])
	switch x.quantizer {
	case "PQ":
		details.Product = &pb.VectorDetails_Product{Bits: x.storage.ProductBits, SubVectors: x.storage.SubVectors}
	case "SQ":
		details.Scalar = &pb.VectorDetails_Scalar{Bits: x.storage.NumBits}
	case "RQ":
		details.Rabit = &pb.VectorDetails_Rabit{Bits: x.storage.NumBits}
		if x.storage.Rotation != "fast" {
			details.Rabit.Rotation = matrixRotation
		}
	}
	if x.hasGraphs {
		var head graphHead
		err = x.firstGraphHead(&head)
		details.Graph = &pb.VectorDetails_Graph{MaxConnections: head.Params.M, ConstructionEf: head.Params.Ef, MaxLevel: uint32(head.Params.Levels)}
	}
	return details, err
}

func (x *index) firstGraphHead(into any) error {
	texts, err := x.graphTexts()
	if first := cmp.Or(texts...); err == nil && first != "" {
		if err := decodeExactly(first, into); err != nil {
			return corrupt(x.main, "%s: %v", graphsKey, err)
		}
	}
	return err
}

// decodeExactly keeps whole numbers apart from floats.
func decodeExactly(text string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func describe(ctx context.Context, s *segment.Segment) (string, map[string]any, error) {
	d, err := detailsOf(ctx, s)
	if errs.KindOf(err) == errs.Unsupported {
		return "Vector", map[string]any{}, nil
	} else if err != nil {
		return "", nil, err
	}
	name, shown := "IVF_", map[string]any{"metric_type": cmp.Or(pb.VectorDetails_Metric_name[int32(d.Metric)], "UNKNOWN")}
	if d.TargetPartitionSize > 0 {
		shown["target_partition_size"] = d.TargetPartitionSize
	}
	if len(d.Hints) > 0 {
		shown["runtime_hints"] = d.Hints
	}
	if d.Graph != nil {
		graph := map[string]any{"max_connections": d.Graph.MaxConnections, "construction_ef": d.Graph.ConstructionEf}
		if d.Graph.MaxLevel > 0 {
			graph["max_level"] = d.Graph.MaxLevel
		}
		name, shown["hnsw"] = "IVF_HNSW_", graph
	}
	quantizer, compression := describeQuantizer(d)
	if compression != nil {
		compression["type"], shown["compression"] = strings.ToLower(quantizer), compression
	}
	return name + quantizer, shown, nil
}

func describeQuantizer(d *pb.VectorDetails) (string, map[string]any) {
	switch {
	case d.Product != nil:
		return "PQ", map[string]any{"num_bits": d.Product.Bits, "num_sub_vectors": d.Product.SubVectors}
	case d.Scalar != nil:
		return "SQ", map[string]any{"num_bits": d.Scalar.Bits}
	case d.Rabit != nil && d.Rabit.Rotation == matrixRotation:
		return "RQ", map[string]any{"num_bits": d.Rabit.Bits, "rotation_type": "matrix"}
	case d.Rabit != nil:
		return "RQ", map[string]any{"num_bits": d.Rabit.Bits, "rotation_type": "fast"}
	}
	return "FLAT", nil
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	x, err := open(ctx, s.Folder)
	if err != nil {
		return nil, err
	}
	defer x.close()
	model, err := readPartitions(x.main)
	if err != nil {
		return nil, err
	}
	stored, err := readPartitions(x.codes)
	if err != nil {
		return nil, err
	}
	subIndex, err := x.subIndexStatistics()
	if err != nil {
		return nil, err
	}
	centroids := arrayIn(model.stored.Centroids).values()
	if len(centroids) == 0 || stored.count() == 0 || len(centroids)%stored.count() != 0 {
		return nil, corrupt(x.main, "its centroids do not fit %d partitions", stored.count())
	}
	var sizes, vectors []any
	for centroid := range slices.Chunk(centroids, len(centroids)/stored.count()) {
		sizes = append(sizes, map[string]any{"size": stored.stored.RowCounts[len(sizes)]})
		vector := make([]any, len(centroid))
		for i, value := range centroid {
			vector[i] = finite(float64(value))
		}
		vectors = append(vectors, vector)
	}
	var loss any
	if model.stored.Loss != nil {
		loss = finite(*model.stored.Loss)
	}
	return map[string]any{
		"index_type": x.kind, "uuid": path.Base(s.Path), "uri": s.Store.Location(path.Join(s.Path, mainFile)),
		"metric_type": x.metric, "num_partitions": stored.count(), "sub_index": subIndex, "partitions": sizes,
		"centroids": vectors, "loss": loss, "index_file_version": "V3",
	}, nil
}

// finite turns the numbers that JSON lacks into null.
func finite(value float64) any {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return value
}

func (x *index) subIndexStatistics() (map[string]any, error) {
	shown := map[string]any{}
	if x.quantizer == "RQ" {
		// What older files mean by leaving a key out.
		shown = map[string]any{"rotate_mat_position": nil, "fast_rotation_signs": nil, "rotation_type": "matrix", "code_dim": 0, "query_estimator": "residual_query"}
	}
	kind := x.quantizer
	if x.hasGraphs {
		kind = "HNSW"
		if err := x.firstGraphHead(&shown); err != nil {
			return nil, err
		}
	}
	if err := decodeExactly(x.storageJSON, &shown); err != nil || shown == nil {
		return nil, corrupt(x.codes, "it has no valid %s", storageKey)
	}
	delete(shown, "codebook_position")
	delete(shown, "codebook_tensor")
	shown["index_type"], shown["metric_type"] = kind, x.metric
	if x.quantizer == "PQ" && x.metric == "cosine" {
		shown["metric_type"] = "l2"
	}
	return shown, nil
}
