package vector

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func parsed(variant, parameters string) (*settings, error) {
	s := defaults(variant)
	s.column = vectorsOf("fixed_size_list:halffloat:8")
	return s, s.parse([]byte(parameters))
}

func TestArraysComeAsListsOrAsBytes(t *testing.T) {
	for _, centroids := range []string{
		`[[1, 0, 0, 0, 0, 0, 0, -2]]`, `[1, 0, 0, 0, 0, 0, 0, -2]`,
		`{"dtype": "float16", "shape": [1, 8], "data": "ADwAAAAAAAAAAAAAAAAAwA=="}`,
	} {
		s, err := parsed("IVF_FLAT", `{"num_partitions": null, "ivf_centroids": `+centroids+`}`)
		require.NoError(t, err)
		require.Equal(t, []float32{1, 0, 0, 0, 0, 0, 0, -2}, s.centroids.values())
		require.Equal(t, 1, s.partitions)
	}
	for _, centroids := range []string{
		`[]`, `[[]]`, `7`, `"["`, `[[1, 2], [3]]`, `[1, [2]]`, `[1, 2, 3, 4, 5, 6, 7, null]`, `[[[[1, 2, 3, 4, 5, 6, 7, 8]]]]`, `{}`,
		`{"dtype": "float16", "shape": [2, 8], "data": "ADwAAAAAAAAAAAAAAAAAwA=="}`,
		`{"dtype": "float16", "shape": [-1, -8], "data": "ADwAAAAAAAAAAAAAAAAAwA=="}`,
	} {
		_, err := parsed("IVF_FLAT", `{"ivf_centroids": `+centroids+`}`)
		require.ErrorContains(t, err, "ivf_centroids", centroids)
	}
}

func TestHalvesRoundToTheNearest(t *testing.T) {
	value := func(half uint16) float32 { return float16s.floats([]byte{byte(half), byte(half >> 8)})[0] }
	for half := range uint16(0x7bff) {
		middle := (value(half) + value(half+1)) / 2
		got := [...]uint16{nearestHalf(-math.Nextafter32(middle, 0)), nearestHalf(middle), nearestHalf(math.Nextafter32(middle, 1e6))}
		if got != [...]uint16{half | 0x8000, half + half&1, half + 1} {
			t.Fatalf("after %#x come %#x", half, got)
		}
	}
	require.EqualValues(t, 0x7bff, nearestHalf(1e9))
}

func FuzzParameters(f *testing.F) {
	f.Add(`{"metric": "Cosine", "num_sub_vectors": 2, "num_bits": 4, "m": 8, "seed": 3, "sq_bounds": [0, 1]}`)
	f.Add(`{"ivf_centroids": [[1, 0, 0, 0, 0, 0, 0, -2]], "pq_codebook": {"dtype": "float16", "shape": [1], "data": "ADw="}}`)
	f.Add(`{"num_bits": 1, "rabitq_model": {"fast_rotation_signs": [1, 2, 3, 4], "rotation_type": "fast", "code_dim": 8,
		"num_bits": 1, "query_estimator": "raw_query"}}`)
	f.Fuzz(func(t *testing.T, parameters string) {
		for _, variant := range Type.Variants {
			s, err := parsed(variant.Name, parameters)
			if err != nil {
				continue
			}
			text, err := s.marshal()
			require.NoError(t, err)
			again, err := parsed(variant.Name, string(text))
			require.NoError(t, err)
			require.Equal(t, s.centroids, again.centroids)
			require.Equal(t, s.rotation, again.rotation)
		}
	})
}

func TestTheVariantsDescribeEveryParameter(t *testing.T) {
	s, described := defaults("IVF_FLAT"), map[string]bool{}
	for _, variant := range Type.Variants {
		for _, parameter := range variant.Parameters {
			described[parameter.Name] = true
			if parameter.Default != "" {
				set := defaults(variant.Name)
				require.NoError(t, set.set(parameter.Name, []byte(parameter.Default)))
				require.Equal(t, defaults(variant.Name), set, parameter.Name)
			}
		}
	}
	taken := slices.Concat(slices.Collect(maps.Keys(s.counts())), slices.Collect(maps.Keys(s.others())), ignored, []string{"index_file_version"})
	require.ElementsMatch(t, taken, slices.Collect(maps.Keys(described)))
}
