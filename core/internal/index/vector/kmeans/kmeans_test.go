package kmeans

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
)

func train(t *testing.T, rows []float32, threads int, job Job) []float32 {
	job.Budget, job.Rows, job.Steps, job.Stepped = &budget.Budget{Workers: threads}, len(rows)/job.Dim, 50, func() {}
	job.Read = func(dst []float32, first int) error {
		copy(dst, rows[first*job.Dim:])
		return nil
	}
	centroids, err := Train(t.Context(), job)
	require.NoError(t, err)
	return centroids
}

func TestRareValuesAmongDuplicatesGetClusters(t *testing.T) {
	rows, want := make([]float32, 4000), make([]float32, 16)
	for i := range want {
		rows[250*i+100], want[i] = float32(i), float32(i)
	}
	require.ElementsMatch(t, want, train(t, rows, 2, Job{Dim: 1, Parts: 1, Clusters: 16}))
}

func TestEvenRowsAreDividedEvenlyOnAnyThreads(t *testing.T) {
	r, rows := rand.New(rand.NewPCG(1, 2)), make([]float32, 3*20_000)
	for i := range rows {
		rows[i] = 1000*float32(i%3) + r.Float32()
	}
	job := Job{Dim: 3, Parts: 3, Clusters: 4}
	centroids := train(t, rows, 1, job)
	require.Equal(t, centroids, train(t, rows, 7, job))
	slices.Sort(centroids)
	for i, centroid := range centroids {
		require.InDelta(t, 1000*float64(i/4)+float64(i%4)/4+0.125, centroid, 0.03)
	}
}
