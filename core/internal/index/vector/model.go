package vector

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// hints is the counts that a segment's details record by name.
func (s *settings) hints() map[string]*int {
	hints := map[string]*int{
		"lance.ivf.max_iters": &s.steps, "lance.ivf.sample_rate": &s.sampleRate,
		"lance.ivf.shuffle_partition_batches": &s.shuffleBatches, "lance.ivf.shuffle_partition_concurrency": &s.shuffleConcurrency,
	}
	switch s.quantizer {
	case "PQ":
		hints["lance.pq.max_iters"], hints["lance.pq.sample_rate"], hints["lance.pq.kmeans_redos"] = new(s.steps), new(s.sampleRate), new(1)
	case "SQ":
		hints["lance.sq.sample_rate"] = new(s.sampleRate)
	}
	if s.hasGraphs {
		hints["lance.hnsw.prefetch_distance"] = new(prefetchDistance)
	}
	return hints
}

// prefetchDistance tunes stock's searches of a graph.
const prefetchDistance = 2

// written is the metadata of a segment with these settings.
func (s *settings) written() (written segment.Written, err error) {
	d := &pb.VectorDetails{
		Metric:              pb.VectorDetails_Metric(pb.VectorDetails_Metric_value[strings.ToUpper(s.metric)]),
		TargetPartitionSize: uint64(s.partitionRows), Hints: map[string]string{"lance.skip_transpose": strconv.FormatBool(*s.skipTranspose)},
	}
	for key, value := range s.hints() {
		d.Hints[key] = strconv.Itoa(*value)
	}
	switch written.Version = 1; s.quantizer {
	case "PQ":
		d.Product = &pb.VectorDetails_Product{Bits: uint32(s.bits), SubVectors: uint32(s.subVectors)}
	case "SQ":
		d.Scalar = &pb.VectorDetails_Scalar{Bits: uint32(s.bits)}
	case "RQ":
		d.Rabit, written.Version = &pb.VectorDetails_Rabit{Bits: uint32(s.bits)}, rabitVersion
		if s.hasGraphs {
			written.Version = newestVersion
		}
	default:
		d.Flat = &pb.VectorDetails_Flat{}
	}
	if s.hasGraphs {
		d.Graph = &pb.VectorDetails_Graph{MaxConnections: uint32(s.links), ConstructionEf: uint32(s.beam), MaxLevel: uint32(s.levels)}
	}
	if s.reader < release.V7 {
		written.TypeURL = oldURL
	}
	if s.reader < release.V0_30 {
		written.Version = 0
	}
	written.Details, err = proto.MarshalOptions{Deterministic: true}.Marshal(d)
	return written, err
}

// storageText is what the file of codes records of the quantizer.
func (s *settings) storageText() string {
	record := map[string]any{"dim": s.items}
	switch s.quantizer {
	case "PQ":
		record = map[string]any{
			"codebook_position": codebookBuffer, "nbits": s.bits, "num_sub_vectors": s.subVectors, "dimension": s.dim,
			"codebook_tensor": []int{}, "transposed": !s.byRow,
		}
		if s.inlinesCodebook() {
			// Marshalling a tensor that we made cannot fail.
			tensor, _ := proto.Marshal(s.codebook.tensor(s.dim))
			record["codebook_position"], record["codebook_tensor"] = 0, asNumbers(tensor)
		}
	case "SQ":
		record["num_bits"], record["bounds"] = s.bits, map[string]float64{"start": s.bounds[0], "end": s.bounds[1]}
	case "RQ":
		record = map[string]any{
			"rotate_mat_position": nil, "fast_rotation_signs": asNumbers(s.rotation.RotationSigns), "rotation_type": "fast", "code_dim": s.dim,
			"num_bits": s.bits, "packed": !s.byRow, "query_estimator": rawQuery,
		}
	}
	return jsonText(record)
}

// inlinesCodebook says that the reader looks for it in the metadata, and not in a buffer.
func (s *settings) inlinesCodebook() bool { return s.reader < release.V0_30 }

// asNumbers keeps JSON from turning bytes into base64.
func asNumbers(data []byte) []int {
	numbers := make([]int, len(data))
	for i, b := range data {
		numbers[i] = int(b)
	}
	return numbers
}

// jsonText is for values that always marshal.
func jsonText(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// settingsOf returns what a segment's details say.
func settingsOf(ctx context.Context, from *segment.Segment) (*settings, error) {
	d, err := detailsOf(ctx, from)
	if err != nil {
		return nil, err
	}
	if from.Version > newestVersion || len(d.ProtoReflect().GetUnknown()) > 0 {
		return nil, errs.New(errs.Unsupported, "the vector index has a version or details that are unknown")
	}
	quantizer, _ := describeQuantizer(d)
	s := defaults(quantizer)
	s.metric, s.partitionRows = strings.ToLower(d.Metric.String()), int(d.TargetPartitionSize)
	s.bits, s.subVectors = int(d.Product.GetBits()+d.Scalar.GetBits()+d.Rabit.GetBits()), int(d.Product.GetSubVectors())
	if s.hasGraphs = d.Graph != nil; s.hasGraphs {
		// Older writers allowed fewer links and a narrower beam.
		s.links, s.levels = max(int(d.Graph.MaxConnections), 4), int(d.Graph.MaxLevel)
		s.beam = max(int(d.Graph.ConstructionEf), s.links)
	}
	for key, value := range s.hints() {
		if hint, err := strconv.ParseInt(d.Hints[key], 10, 32); err == nil && hint > 0 {
			*value = int(hint)
		}
	}
	return s, nil
}

func untrained(ctx context.Context, from *segment.Segment) ([]byte, error) {
	s, err := settingsOf(ctx, from)
	if err != nil {
		return nil, err
	}
	return s.marshal()
}

// storedSettings is settingsOf with the segment's model.
func storedSettings(ctx context.Context, from *segment.Segment) (*settings, error) {
	s, err := settingsOf(ctx, from)
	if err != nil {
		return nil, err
	}
	if s.column, err = columnOf(from.Field); err != nil {
		return nil, err
	}
	x, err := open(ctx, from.Folder)
	if err != nil {
		return nil, err
	}
	defer x.close()
	return s, s.readModel(x)
}

func storedModel(ctx context.Context, from *segment.Segment) (parameters []byte, _ any, _ error) {
	s, err := storedSettings(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	learnt := s.model
	s.model = model{}
	parameters, err = s.marshal()
	return parameters, learnt, err
}

// readModel takes the centroids and the quantizer of a segment's files.
func (s *settings) readModel(x *index) error {
	stored, err := readPartitions(x.main)
	if err != nil {
		return err
	}
	if s.centroids = arrayIn(stored.stored.Centroids); s.centroids == nil || s.centroids.size() != stored.count()*s.items {
		return corrupt(x.main, "its centroids do not fit %d partitions of the column's vectors", stored.count())
	}
	if x.kind != s.kind() || x.metric != s.metric {
		return errs.New(errs.Unsupported, "its files are %s by %s, but its details say %s by %s", x.kind, x.metric, s.kind(), s.metric)
	}
	if err := s.readQuantizer(x); err != nil || s.quantizer != "RQ" {
		return err
	}
	return s.checkRabit(s.rotation)
}

func (s *settings) readQuantizer(x *index) (err error) {
	switch stored := &x.storage; x.quantizer {
	case "PQ":
		s.bits, s.subVectors = int(stored.ProductBits), int(stored.SubVectors)
		s.codebook, err = x.codebook()
	case "SQ":
		s.bounds = []float64{stored.Bounds.Start, stored.Bounds.End}
	case "RQ":
		s.bits, s.rotation = int(stored.NumBits), rabitModel{x.storage, x.storageJSON}
	}
	return err
}

func (x *index) codebook() (_ *array, err error) {
	s, data := &x.storage, x.storage.Codebook
	if s.CodebookBuffer > 0 {
		if data, err = x.codes.GlobalBuffer(s.CodebookBuffer); err != nil {
			return nil, err
		}
	}
	var tensor pb.Tensor
	if err := proto.Unmarshal(data, &tensor); err != nil {
		return nil, corrupt(x.codes, "its codebook does not parse: %v", err)
	}
	codebook, parts := arrayIn(&tensor), int(s.SubVectors)
	if codebook == nil || (s.ProductBits != 4 && s.ProductBits != 8) || parts == 0 || s.Dimension < parts ||
		s.Dimension%parts != 0 || codebook.size()>>s.ProductBits != s.Dimension {
		return nil, corrupt(x.codes, "its codebook does not fit its metadata")
	}
	return codebook, nil
}
