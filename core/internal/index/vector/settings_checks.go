package vector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/rabit"
)

func (s *settings) checkMetric() error {
	if s.metric = strings.ToLower(s.metric); s.metric == "euclidean" {
		s.metric = "l2"
	}
	switch {
	case !slices.Contains([]string{"l2", "cosine", "dot", "hamming"}, s.metric):
		return invalid("the metric %q is not supported: choose l2, cosine, dot or hamming", s.metric)
	case (s.metric == "hamming") != (s.element == uint8s):
		return invalid("the metric %s does not suit %s vectors: hamming is for uint8, and the others for floats", s.metric, s.dtype)
	case s.metric == "hamming" && s.quantizer != "FLAT":
		return invalid("the metric hamming needs IVF_FLAT or IVF_HNSW_FLAT, not %s", s.kind())
	case s.several && s.metric != "cosine":
		return invalid("a column with a list of vectors in each row needs the metric cosine, not %s", s.metric)
	}
	return nil
}

func (s *settings) checkCentroids() error {
	a := s.centroids
	if a == nil {
		return nil
	}
	rows := a.size() / s.items
	switch {
	case rows == 0 || (!slices.Equal(a.shape, []int{rows, s.items}) && !slices.Equal(a.shape, []int{rows * s.items})):
		return invalid("ivf_centroids must have the shape (partitions, %d), but has %v", s.items, a.shape)
	case s.partitions != 0 && s.partitions != rows:
		return invalid("ivf_centroids has %d clusters, but num_partitions is %d", rows, s.partitions)
	case !allFinite(a.values()):
		return invalid("ivf_centroids has a number that is not finite")
	}
	s.centroids, s.partitions = a.as(s.element), rows
	return nil
}

// checkQuantizer drops what is meant for the other quantizers, as stock does.
func (s *settings) checkQuantizer() error {
	codebook, bounds, rotation := s.codebook, s.bounds, s.rotation
	s.codebook, s.bounds, s.rotation = nil, nil, rabitModel{}
	switch s.quantizer {
	case "PQ":
		return s.checkProduct(codebook)
	case "SQ":
		if s.bits, s.bounds = 8, bounds; bounds != nil && (len(bounds) != 2 || bounds[0] > bounds[1]) {
			return invalid("sq_bounds must be the lowest and the highest number, but is %v", bounds)
		}
	case "RQ":
		return s.checkRabit(rotation)
	}
	return nil
}

func (s *settings) checkProduct(codebook *array) error {
	switch s.subVectors = cmp.Or(s.subVectors, usualSubVectors(s.dim, s.bits)); {
	case s.dim%s.subVectors != 0:
		return invalid("the dimension (%d) must be divisible by num_sub_vectors (%d)", s.dim, s.subVectors)
	case s.bits != 4 && s.bits != 8:
		return invalid("num_bits must be 4 or 8 for %s, but is %d", s.kind(), s.bits)
	case s.subVectors*s.bits%8 != 0:
		return invalid("num_sub_vectors must be even when num_bits is 4, but is %d", s.subVectors)
	case codebook == nil:
		return nil
	}
	shape := []int{s.subVectors, 1 << s.bits, s.dim / s.subVectors}
	switch {
	case s.centroids == nil:
		return invalid("ivf_centroids must be given with pq_codebook")
	case codebook.size() != s.dim<<s.bits || (len(codebook.shape) > 2 && !slices.Equal(codebook.shape, shape)):
		return invalid("pq_codebook must have the shape %v, but has %v", shape, codebook.shape)
	case !allFinite(codebook.values()):
		return invalid("pq_codebook has a number that is not finite")
	}
	s.codebook = codebook.as(s.element)
	return nil
}

func (s *settings) checkRabit(given rabitModel) error {
	switch {
	case s.dim%8 != 0:
		return invalid("the dimension (%d) must be divisible by 8 for %s", s.dim, s.kind())
	case given.text == "":
		return nil
	case given.Rotation != "fast" || given.Estimator != rawQuery:
		return errs.New(errs.Unsupported, "a RaBitQ model with the rotation %q and the estimator %q is not supported: train a new one",
			given.Rotation, given.Estimator)
	case int(given.NumBits) != s.bits:
		return invalid("rabitq_model has num_bits %d, but the index has %d", given.NumBits, s.bits)
	case given.CodeDim != s.dim || len(given.RotationSigns) != rabit.SignBytes(s.dim):
		return invalid("rabitq_model is not for vectors of dimension %d", s.dim)
	}
	s.rotation = given
	return nil
}

func (s *settings) checkGraphs() error {
	if s.hasGraphs && s.beam < s.links {
		return invalid("ef_construction must be at least m (%d), but is %d", s.links, s.beam)
	}
	return nil
}
