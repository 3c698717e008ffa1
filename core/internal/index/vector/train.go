package vector

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kmeans"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/rabit"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Stock's rules for the number of partitions.
const (
	mostDefaultPartitions = 4096
	leastProductPartition = 256
)

// largestSample bounds the memory that lists a sample, unless the partitions need more.
const largestSample = 1 << 21

func train(ctx context.Context, job *segment.Build) ([]byte, error) {
	b, err := newBuilder(job)
	if err == nil && b.live > 0 {
		err = b.train(ctx)
	}
	if err != nil {
		return nil, err
	}
	return b.marshal()
}

// train makes whatever part of the model was not given.
func (b *builder) train(ctx context.Context) error {
	if b.quantizer == "RQ" && b.rotation.text == "" {
		b.drawRotation()
	}
	wanted := b.fewestVectors()
	if b.centroids == nil {
		wanted = max(wanted, b.sampleFor(b.plannedPartitions(b.live)))
	}
	if b.lacksQuantizer() {
		wanted = max(wanted, b.sampleFor(1<<b.bits))
	}
	if b.job.Stages.Begin("train_ivf", work.Iterations, b.steps); wanted == 0 {
		b.job.Stages.Begin("train_quantizer", "", 0)
		return nil
	}
	drawn, err := b.drawSample(ctx, wanted)
	if err != nil {
		return err
	}
	defer drawn.scratch.Close()
	if len(drawn.entries) < b.fewestVectors() {
		return invalid("%w to train %s: it needs %d vectors that are not null or NaN, and there are %d",
			segment.ErrTooFewRows, b.kind(), b.fewestVectors(), len(drawn.entries))
	}
	if b.centroids == nil {
		if err := b.trainCentroids(ctx, drawn); err != nil {
			return err
		}
	}
	if b.job.Stages.Begin("train_quantizer", "", 0); !b.lacksQuantizer() {
		return nil
	}
	drawn.entries = drawn.entries[:min(len(drawn.entries), b.sampleFor(1<<b.bits))]
	if b.quantizer == "SQ" {
		return b.trainBounds(ctx, drawn)
	}
	return b.trainCodebook(ctx, drawn)
}

func (s *settings) lacksQuantizer() bool {
	return (s.quantizer == "PQ" && s.codebook == nil) || (s.quantizer == "SQ" && s.bounds == nil)
}

// fewestVectors is what training cannot do without.
func (s *settings) fewestVectors() (fewest int) {
	if s.lacksQuantizer() {
		if fewest = 1; s.quantizer == "PQ" {
			fewest <<= s.bits
		}
	}
	if s.centroids == nil {
		return max(fewest, 1)
	}
	return fewest
}

func (s *settings) sampleFor(clusters int) int {
	return min(clusters*s.sampleRate, max(largestSample, 32*clusters))
}

func (s *settings) plannedPartitions(rows float64) int {
	size := 8192
	if s.hasGraphs {
		size = 1 << 20
	} else if s.quantizer == "FLAT" {
		size = 4096
	}
	return cmp.Or(s.partitions, min(max(int(rows)/cmp.Or(s.partitionRows, size), 1), mostDefaultPartitions))
}

func (b *builder) clustering(drawn *sample, parts, clusters int) kmeans.Job {
	advance := b.progress.stage(trainingShare, b.steps)
	return kmeans.Job{
		Budget: b.job.Budget, Rows: min(len(drawn.entries), b.sampleFor(clusters)), Dim: b.dim, Read: drawn.read,
		Parts: parts, Clusters: clusters, Steps: b.steps, Seed: b.seed, Stepped: func() {
			advance(1)
			b.job.Stages.Advance(work.Iterations, 1)
		},
	}
}

func (b *builder) trainCentroids(ctx context.Context, drawn *sample) error {
	if b.partitions > len(drawn.entries) {
		b.job.Warn(fmt.Sprintf("num_partitions is %d, but there are only %d vectors, so it gets fewer", b.partitions, len(drawn.entries)))
	}
	b.partitions = min(b.plannedPartitions(b.live), len(drawn.entries))
	if b.quantizer == "PQ" {
		b.partitions = max(1, min(b.partitions, int(math.Round(drawn.total))/leastProductPartition))
	}
	job := b.clustering(drawn, 1, b.partitions)
	job.Spherical = b.metric == "dot"
	centroids, err := kmeans.Train(ctx, job)
	if err == nil {
		b.centroids = b.contract(centroids)
	}
	return err
}

// eachBlock passes the sample to use, on all threads.
func (b *builder) eachBlock(ctx context.Context, drawn *sample, use func(worker, first int, vectors []float32)) error {
	const rows = 2 * kernel.BlockRows
	blocks := make([][]float32, b.job.Budget.Workers)
	return parallel.Run(ctx, b.job.Budget, (len(drawn.entries)+rows-1)/rows, func(_ context.Context, w *parallel.Worker, i int) error {
		if blocks[w.Index] == nil {
			blocks[w.Index] = make([]float32, rows*b.dim)
		}
		block := blocks[w.Index][:min(rows, len(drawn.entries)-i*rows)*b.dim]
		err := drawn.read(block, i*rows)
		use(w.Index, i*rows, block)
		return err
	})
}

func (b *builder) trainCodebook(ctx context.Context, drawn *sample) error {
	job := b.clustering(drawn, b.subVectors, 1<<b.bits)
	if b.codesResiduals() {
		cells, nearest := b.newCells(), make([]uint32, len(drawn.entries))
		finders := make([]kernel.Finder, b.job.Budget.Workers)
		err := b.eachBlock(ctx, drawn, func(worker, first int, vectors []float32) {
			finders[worker].Nearest(nearest[first:][:len(vectors)/b.dim], &cells.panel, vectors, b.dim)
		})
		if err != nil {
			return err
		}
		job.Read = func(dst []float32, first int) error {
			err := drawn.read(dst, first)
			cells.subtract(dst, nearest[first:])
			return err
		}
	}
	codebook, err := kmeans.Train(ctx, job)
	if err == nil {
		b.codebook = b.contract(codebook)
	}
	return err
}

func (b *builder) trainBounds(ctx context.Context, drawn *sample) error {
	found := make([][2]float32, b.job.Budget.Workers)
	for i := range found {
		found[i] = [2]float32{math.MaxFloat32, -math.MaxFloat32}
	}
	err := b.eachBlock(ctx, drawn, func(worker, _ int, vectors []float32) {
		low, high := found[worker][0], found[worker][1]
		for _, value := range vectors {
			if value < low || value > high {
				low, high = min(low, value), max(high, value)
			}
		}
		found[worker] = [2]float32{low, high}
	})
	b.bounds = []float64{math.MaxFloat32, -math.MaxFloat32}
	for _, each := range found {
		b.bounds[0], b.bounds[1] = min(b.bounds[0], float64(each[0])), max(b.bounds[1], float64(each[1]))
	}
	return err
}

func (s *settings) drawRotation() {
	s.rotation.RotationSigns = make([]byte, rabit.SignBytes(s.dim))
	for i := range s.rotation.RotationSigns {
		s.rotation.RotationSigns[i] = byte(s.hash(uint64(i), uint64(s.dim)))
	}
	s.rotation.text = s.storageText()
}
