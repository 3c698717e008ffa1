package vector

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/option"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// settings is the parameters of a build. Once they are trained, they hold the model too.
type settings struct {
	// reader is the oldest release that must be able to search the segment.
	reader release.Version
	column
	quantizer string
	hasGraphs bool

	metric                    string
	partitions, partitionRows int
	subVectors, bits          int
	sampleRate, steps         int
	links, beam, levels       int
	seed                      uint64
	skipTranspose             *bool
	// byRow leaves PQ and RQ codes row by row, which readers rearrange as they load them.
	byRow bool
	// These two are only recorded, for stock's later builds.
	shuffleBatches, shuffleConcurrency int

	model
}

// model is what training finds.
type model struct {
	centroids, codebook *array
	bounds              []float64
	rotation            rabitModel
}

func defaults(variant string) *settings {
	s := &settings{metric: "l2", sampleRate: 256, steps: 50, links: 20, beam: 150, levels: 7, shuffleBatches: 10240, shuffleConcurrency: 2}
	s.quantizer, s.hasGraphs = splitKind(variant)
	s.bits = map[string]int{"PQ": 8, "SQ": 8, "RQ": 5}[s.quantizer]
	return s
}

func splitKind(kind string) (quantizer string, hasGraphs bool) {
	return strings.CutPrefix(strings.TrimPrefix(kind, "IVF_"), "HNSW_")
}

func (s *settings) kind() string {
	if s.hasGraphs {
		return "IVF_HNSW_" + s.quantizer
	}
	return "IVF_" + s.quantizer
}

// count is a parameter that is a whole number. Zero, which none may be, stands for unset.
type count struct {
	value       *int
	least, most int
}

func (s *settings) counts() map[string]count {
	const most = math.MaxInt32
	return map[string]count{
		"num_partitions": {&s.partitions, 1, most}, "target_partition_size": {&s.partitionRows, 1, math.MaxInt},
		"num_sub_vectors": {&s.subVectors, 1, most}, "num_bits": {&s.bits, 1, 9},
		"sample_rate": {&s.sampleRate, 1, most}, "max_iters": {&s.steps, 1, most},
		"m": {&s.links, 4, 1 << 10}, "ef_construction": {&s.beam, 1, 1 << 20}, "max_level": {&s.levels, 1, math.MaxUint16},
		"shuffle_partition_batches": {&s.shuffleBatches, 1, most}, "shuffle_partition_concurrency": {&s.shuffleConcurrency, 1, most},
	}
}

// others is the parameters that are not counts.
func (s *settings) others() map[string]any {
	return map[string]any{
		"metric": &s.metric, "seed": &s.seed, "skip_transpose": &s.skipTranspose,
		"ivf_centroids": &s.centroids, "pq_codebook": &s.codebook, "sq_bounds": &s.bounds, "rabitq_model": &s.rotation,
	}
}

// ignored is stock's parameters that tune its own way of building. It leaves NaN out whatever filter_nan says.
var ignored = []string{
	"accelerator", "filter_nan", "index_cache_size", "kmeans_redos", "prefetch_distance", "storage_options",
	"streaming_coreset_rate", "streaming_refine_passes", "streaming_sample_rate",
}

func invalid(format string, args ...any) error { return errs.New(errs.Invalid, format, args...) }

// usualSubVectors is LanceDB's default. Codes of 4 bits come in pairs.
func usualSubVectors(dim, bits int) int {
	count := 1
	if dim%16 == 0 {
		count = dim / 16
	} else if dim%8 == 0 {
		count = dim / 8
	}
	// Two codes of 4 bits share a byte.
	for count*bits%8 != 0 || dim%count != 0 {
		if count++; count > dim {
			return 2
		}
	}
	return count
}

func settingsFor(job *segment.Build) (s *settings, err error) {
	s = defaults(job.Variant)
	if s.column, err = columnOf(job.Rows.Field); err != nil {
		return nil, err
	}
	s.reader = job.Readers.Oldest
	s.model, _ = job.Learnt.(model)
	err = s.parse(job.Parameters)
	// Stock merges only segments of one model that are stored by row, and so builds them that way.
	if s.byRow = job.Uncommitted && s.centroids != nil; s.skipTranspose != nil {
		s.byRow = *s.skipTranspose
	}
	s.skipTranspose = cmp.Or(s.skipTranspose, new(false))
	return s, err
}

func (s *settings) parse(parameters []byte) error {
	parameters, err := segment.WithOwnNames(parameters, s.describeParameters())
	if err != nil {
		return err
	}
	var given map[string]json.RawMessage
	if len(parameters) > 0 && json.Unmarshal(parameters, &given) != nil {
		return invalid("the parameters must be a JSON object")
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if err := s.set(key, given[key]); err != nil {
			return err
		}
	}
	for _, check := range []func() error{s.checkMetric, s.checkCentroids, s.checkQuantizer, s.checkGraphs} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) set(key string, value json.RawMessage) error {
	c, isCount := s.counts()[key]
	switch other := s.others()[key]; {
	case string(value) == "null" || slices.Contains(ignored, key):
	case isCount:
		var number float64
		if json.Unmarshal(value, &number) != nil || number != math.Trunc(number) || number < float64(c.least) || number >= float64(c.most)+1 {
			return invalid("%s must be a whole number from %d to %d, but is %.40s", key, c.least, c.most, value)
		}
		*c.value = int(number)
	case other != nil:
		if err := json.Unmarshal(value, other); err != nil {
			return invalid("the parameter %s is not valid: %w", key, option.InPlainWords(err))
		}
	case key != "index_file_version":
		return invalid("an %s index has no parameter %q", s.kind(), key)
	case !bytes.EqualFold(value, []byte(`"V3"`)):
		return errs.New(errs.Unsupported, "index_file_version %.40s is not supported: only V3 is", value)
	}
	return nil
}

// marshal returns the parameters that parse reads back.
func (s *settings) marshal() ([]byte, error) {
	all := s.others()
	for key, c := range s.counts() {
		if *c.value != 0 {
			all[key] = *c.value
		}
	}
	return json.Marshal(all)
}

const rawQuery = "raw_query"

// rabitModel is stock's record of an RQ quantizer, which travels as a string of JSON. Its text is empty if unset.
type rabitModel struct {
	storage
	text string
}

// MarshalJSON writes the text.
func (m *rabitModel) MarshalJSON() ([]byte, error) {
	if m.text == "" {
		return []byte("null"), nil
	}
	return json.Marshal(m.text)
}

// UnmarshalJSON takes the record as a string, or as it is.
func (m *rabitModel) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &m.text) != nil {
		m.text = string(text)
	}
	if json.Unmarshal([]byte(m.text), &m.storage) != nil {
		return errors.New("it must be the JSON of a RaBitQ model")
	}
	return nil
}
