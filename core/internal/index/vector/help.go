package vector

import (
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

func variants(names ...string) []segment.Variant {
	all := make([]segment.Variant, len(names))
	for i, name := range names {
		all[i] = segment.Variant{Name: name, Parameters: defaults(name).describeParameters()}
		// LanceDB has these names too.
		if short := strings.TrimPrefix(name, "IVF_"); strings.HasPrefix(short, "HNSW_") {
			all[i].Aliases = []string{short}
		}
	}
	return all
}

// describeParameters takes the defaults of a variant. It leaves out what only other variants use, which a build accepts too.
func (s *settings) describeParameters() []segment.Parameter {
	count := func(name, help string) segment.Parameter {
		described := segment.Parameter{Name: name, Kind: segment.IntegerValue, Help: help}
		if value := *s.counts()[name].value; value != 0 {
			described.Default = strconv.Itoa(value)
		}
		return described
	}
	steps := count("max_iters", "Steps of k-means.")
	steps.Aliases = []string{"max_iterations"}
	const recorded = "Recorded for stock Lance's later builds."
	byRow := segment.Parameter{Name: "skip_transpose", Kind: segment.BoolValue,
		Help: "Store codes by row, the only form that stock Lance merges. Default: only for a segment with given centroids."}
	all := []segment.Parameter{
		{Name: "metric", Kind: segment.StringValue, Aliases: []string{"distance_type"}, Default: strconv.Quote(s.metric), Help: "l2, cosine, dot or hamming."},
		count("num_partitions", "Partitions to train. Default: the rows divided by target_partition_size."),
		count("target_partition_size", "Rows of a partition, if num_partitions is not given."),
		count("sample_rate", "Vectors to train on, for each centroid."),
		steps,
		{Name: "seed", Kind: segment.IntegerValue, Default: "0", Help: "Decides the sample, the training, the rotation and the graphs."},
		{Name: "ivf_centroids", Kind: segment.JSONValue, Help: "Trained centroids, as an array of the shape (partitions, dimension)."},
	}
	switch s.quantizer {
	case "PQ":
		all = append(all, count("num_sub_vectors", "Parts of a vector. It must divide the dimension. Default: a sixteenth of it, or else an eighth, or else 1."), count("num_bits", "Bits of a part's code: 4 or 8."),
			segment.Parameter{Name: "pq_codebook", Kind: segment.JSONValue, Help: "A trained codebook, as an array. It needs ivf_centroids."}, byRow)
	case "SQ":
		all = append(all, segment.Parameter{Name: "sq_bounds", Kind: segment.JSONValue, Help: "The range of the codes, as [lowest, highest]."})
	case "RQ":
		all = append(all, count("num_bits", "Bits for each dimension, from 1 to 9."),
			segment.Parameter{Name: "rabitq_model", Kind: segment.JSONValue, Help: "A trained model, as pylance's build_rq_model returns it."}, byRow)
	}
	if s.hasGraphs {
		all = append(all, count("m", "Links of a node on the upper levels."), count("ef_construction", "Candidates for a node's links."),
			count("max_level", "Levels of a graph."))
	}
	all = append(all, count("shuffle_partition_batches", recorded), count("shuffle_partition_concurrency", recorded),
		segment.Parameter{Name: "index_file_version", Kind: segment.StringValue, Default: `"V3"`, Help: "Only V3 is supported."})
	return append(all, segment.IgnoredParameters(ignored...)...)
}
