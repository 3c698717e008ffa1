// Package kmeans clusters a sample that need not fit in memory.
//
// Each step of Lloyd's method takes the next batch of the sample. The batches start small, while the centroids
// have far to go, and grow to the whole sample, so that fifty steps cost less than five full ones. The result
// depends on the seed and the rows, and not on the number of threads.
package kmeans

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
)

// Job is a sample to cluster.
type Job struct {
	Budget *budget.Budget
	// Rows is at least Clusters. They are in random order, and have Dim numbers each.
	Rows, Dim int
	// Read fills dst with rows, from the given one on. Any goroutine calls it.
	Read func(dst []float32, first int) error
	// Parts divides Dim. Each part of the rows is clustered by itself.
	Parts, Clusters int
	Steps           int
	// Spherical clusters by the greatest dot product, with centroids of length 1.
	Spherical bool
	Seed      uint64
	// Stepped is called after each step.
	Stepped func()
}

const (
	// roundBytes is how much of a batch is in memory at a time.
	roundBytes = 8 << 20
	// leastBatch is the rows for each cluster below which a batch is mostly noise.
	leastBatch = 6
	// memory is the share of a cluster's weight that outlasts a step on a small batch.
	memory = 0.3
)

type trainer struct {
	Job
	// width is the numbers of one part.
	width  int
	random *rand.Rand
	// means and pulls have width numbers for each of clusters, part after part.
	means, pulls []float32
	clusters     []cluster
	panels       []kernel.Panel
	finders      []kernel.Finder

	// next is the row that the next round starts at.
	next int
	// round is the rows last read, and nearest has their clusters in each part.
	round   []float32
	nearest [][]uint32
}

type cluster struct {
	// joined counts its rows in this step, and weight is how many earlier ones its mean stands for.
	joined int
	weight float32
	// idle counts the rows that have passed since one joined.
	idle int
}

// Train returns the centroids, part after part.
func Train(ctx context.Context, job Job) ([]float32, error) {
	t := newTrainer(job)
	if err := t.start(); err != nil {
		return nil, err
	}
	for left := job.Steps; left > 0; left-- {
		rows := min(job.Rows, max(job.Rows/left, leastBatch*job.Clusters))
		if err := t.step(ctx, rows); err != nil {
			return nil, err
		}
		job.Stepped()
	}
	return t.centroids(t.means), nil
}

func newTrainer(job Job) *trainer {
	roundRows := min(job.Rows, max(roundBytes/4/job.Dim, kernel.BlockRows))
	t := &trainer{
		Job: job, width: job.Dim / job.Parts, random: rand.New(rand.NewPCG(job.Seed, uint64(job.Parts))),
		means: make([]float32, job.Clusters*job.Dim), pulls: make([]float32, job.Clusters*job.Dim),
		clusters: make([]cluster, job.Parts*job.Clusters), panels: make([]kernel.Panel, job.Parts),
		finders: make([]kernel.Finder, job.Budget.Workers), round: make([]float32, roundRows*job.Dim),
	}
	for range job.Parts {
		t.nearest = append(t.nearest, make([]uint32, roundRows))
	}
	return t
}

func (t *trainer) of(numbers []float32, cluster int) []float32 {
	return numbers[cluster*t.width:][:t.width]
}

func (t *trainer) partOf(row, part int) []float32 { return t.of(t.round, row*t.Parts+part) }

// start puts the means on the first rows.
func (t *trainer) start() error {
	for row := range t.Clusters {
		if err := t.Read(t.round[:t.Dim], row); err != nil {
			return err
		}
		for part := range t.Parts {
			copy(t.of(t.means, part*t.Clusters+row), t.partOf(0, part))
		}
	}
	return nil
}

func (t *trainer) centroids(means []float32) []float32 {
	if !t.Spherical {
		return means
	}
	scaled := slices.Clone(means)
	for mean := range slices.Chunk(scaled, t.width) {
		if length := float32(math.Sqrt(float64(kernel.Dot(mean, mean)))); length > 0 {
			for i := range mean {
				mean[i] /= length
			}
		}
	}
	return scaled
}

func (t *trainer) step(ctx context.Context, rows int) error {
	size := t.Clusters * t.width
	err := parallel.Run(ctx, t.Budget, t.Parts, func(_ context.Context, _ *parallel.Worker, part int) error {
		t.panels[part].Set(t.centroids(t.means[part*size:][:size]), t.width, t.Spherical)
		return nil
	})
	most := cap(t.round) / t.Dim
	for left, rounds := rows, (rows+most-1)/most; rounds > 0 && err == nil; rounds-- {
		count := left / rounds
		left -= count
		if err = t.assign(ctx, count); err == nil {
			err = t.pull(ctx, count)
		}
	}
	if err == nil {
		t.move(rows)
		t.reseed()
	}
	return err
}

// assign reads a round, and finds its rows' clusters.
func (t *trainer) assign(ctx context.Context, rows int) error {
	first := t.next
	t.round, t.next = t.round[:rows*t.Dim], (t.next+rows)%t.Rows
	// Narrow rows go several blocks at a time, to be worth handing out.
	each := kernel.BlockRows * max(1, 256/t.Dim)
	return parallel.Run(ctx, t.Budget, (rows+each-1)/each, func(_ context.Context, w *parallel.Worker, i int) error {
		from, to := i*each, min((i+1)*each, rows)
		for row := from; row < to; {
			at := (first + row) % t.Rows
			end := min(to, row+t.Rows-at)
			if err := t.Read(t.round[row*t.Dim:end*t.Dim], at); err != nil {
				return err
			}
			row = end
		}
		for part := range t.Parts {
			t.finders[w.Index].Nearest(t.nearest[part][from:to], &t.panels[part], t.round[from*t.Dim+part*t.width:], t.Dim)
		}
		return nil
	})
}

// pull adds up how far a round's rows are from their means. Each cluster is one thread's, so its sum has one order.
func (t *trainer) pull(ctx context.Context, rows int) error {
	shares := t.Budget.Workers
	return parallel.Run(ctx, t.Budget, shares, func(_ context.Context, _ *parallel.Worker, share int) error {
		from, to := share*len(t.clusters)/shares, (share+1)*len(t.clusters)/shares
		firstPart, endPart := from/t.Clusters, (to+t.Clusters-1)/t.Clusters
		for block := 0; block < rows; block += kernel.BlockRows {
			end := min(block+kernel.BlockRows, rows)
			// Going part by part keeps a part's clusters in the cache, but hides from the processor what comes next.
			for row := block; row < end && t.Parts > 1; row++ {
				kernel.Prefetch(buf.Bytes(t.round[row*t.Dim:][firstPart*t.width : endPart*t.width]))
			}
			for part := firstPart; part < endPart; part++ {
				for row := block; row < end; row++ {
					if c := part*t.Clusters + int(t.nearest[part][row]); from <= c && c < to {
						kernel.AddDifference(t.of(t.pulls, c), t.partOf(row, part), t.of(t.means, c))
						t.clusters[c].joined++
					}
				}
			}
		}
		return nil
	})
}

// move ends a step on the given rows.
func (t *trainer) move(rows int) {
	kept := memory * (1 - float32(rows)/float32(t.Rows))
	for i := range t.clusters {
		c := &t.clusters[i]
		if c.joined == 0 {
			c.idle += rows
			continue
		}
		weight := kept*c.weight + float32(c.joined)
		mean, share := t.of(t.means, i), 1/weight
		for d, pull := range t.of(t.pulls, i) {
			mean[d] += pull * share
		}
		*c = cluster{weight: weight}
	}
	clear(t.pulls)
}
