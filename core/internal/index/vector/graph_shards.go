package vector

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/hnsw"
)

// A level that does not fit in memory is built in shards that do. Each node goes to the shards of its two nearest
// centres, so they overlap at their borders, and ends with its links from both.
const (
	shardsPerNode = 2
	// leastCapacity is the nodes that a shard has room for, whatever the memory limit.
	leastCapacity = 2048
	nodeBytes     = 4
)

func (g *graphBuild) sideBuckets(count, recordBytes int) (*buckets, error) {
	return newBuckets(g.job.Budget.Blocks, g.job.MemoryBytes/32, count, nodeBytes+recordBytes)
}

func (g *graphBuild) writeInShards(ctx context.Context, set nodeSet, depth int) error {
	// With half as much room again as they need, few shards fill up.
	shards, err := g.sideBuckets(3*shardsPerNode*set.count/2/g.capacity+1, g.codeBytes())
	if err != nil {
		return err
	}
	defer shards.close()
	maxLinks := hnsw.MaxLinks(g.links, depth)
	// Lists come back in buckets of neighbouring nodes, few enough to sort in memory.
	bucketNodes := max(1, g.capacity/8)
	lists, err := g.sideBuckets(g.records.all[g.partition].count/bucketNodes+1, 8*maxLinks)
	if err != nil {
		return err
	}
	defer lists.close()
	err = g.scatter(ctx, set, shards)
	for shard := 0; shard < len(shards.all) && err == nil; shard++ {
		err = g.buildShard(ctx, shards, shard, depth, func(node uint32, record []byte) error { return lists.add(int(node)/bucketNodes, record) })
	}
	for number := 0; number < len(lists.all) && err == nil; number++ {
		err = g.writeJoined(ctx, lists, number, maxLinks)
	}
	g.endLevel(set.count)
	return err
}

// scatter puts each node in the nearest shards that have room. The centres are nodes spread evenly over the set.
func (g *graphBuild) scatter(ctx context.Context, set nodeSet, shards *buckets) error {
	const batchNodes = 1024
	centres, width, seen := len(shards.all), g.measure.width, 0
	// The vectors of a batch follow those of the centres.
	memory := make([]byte, (centres+batchNodes)*width)
	err := set.each(ctx, func(_ uint32, code []byte) error {
		if seen++; (seen-1)*centres%set.count < centres {
			g.measure.load(row(memory, uint32((seen-1)*centres/set.count), width), code, g.partition)
		}
		return nil
	})
	var batch []byte
	return cmp.Or(err, set.each(ctx, func(node uint32, code []byte) (err error) {
		g.measure.load(row(memory, uint32(centres+len(batch)/shards.recordBytes), width), code, g.partition)
		batch = append(le.AppendUint32(batch, node), code...)
		if seen--; seen == 0 || len(batch) == batchNodes*shards.recordBytes {
			batch, err = batch[:0], g.scatterBatch(ctx, shards, batch, g.measure.space(memory))
		}
		return err
	}))
}

func (g *graphBuild) scatterBatch(ctx context.Context, shards *buckets, batch []byte, space hnsw.Space) error {
	centres, count := len(shards.all), len(batch)/shards.recordBytes
	choices := make([]hnsw.Link, count*centres)
	err := parallel.Run(ctx, g.threads, count, func(_ context.Context, _ *parallel.Worker, i int) error {
		own := row(choices, uint32(i), centres)
		for centre := range uint32(centres) {
			own[centre] = hnsw.Link{To: centre, Distance: space.Distance(uint32(centres+i), centre)}
		}
		slices.SortFunc(own, hnsw.Nearer)
		return nil
	})
	for i := range uint32(count) {
		placed := 0
		for _, choice := range row(choices, i, centres) {
			if err == nil && placed < shardsPerNode && shards.all[choice.To].count < g.capacity {
				placed, err = placed+1, shards.add(int(choice.To), row(batch, i, shards.recordBytes))
			}
		}
	}
	return err
}

// buildShard passes to use a record for each node: the node and its links, padded with links to hnsw.Gone.
func (g *graphBuild) buildShard(ctx context.Context, shards *buckets, shard, depth int, use func(node uint32, record []byte) error) error {
	set := nodeSet{count: shards.all[shard].count, each: func(ctx context.Context, use func(node uint32, code []byte) error) error {
		return shards.eachRecord(ctx, shard, &g.buffer, func(record []byte) error { return use(le.Uint32(record), record[nodeBytes:]) })
	}}
	nodes := make([]uint32, 0, set.count)
	err := set.each(ctx, func(node uint32, _ []byte) error {
		nodes = append(nodes, node)
		return nil
	})
	if err != nil || set.count == 0 {
		return err
	}
	set.nodes = slices.Values(nodes)
	var record []byte
	return g.buildInMemory(ctx, set, depth, shardsPerNode, func(b *built) error {
		return g.eachList(b, 0, func(node uint32, links []hnsw.Link) error {
			record = le.AppendUint32(record[:0], node)
			for i := range hnsw.MaxLinks(g.links, depth) {
				edge := hnsw.Link{To: hnsw.Gone}
				if i < len(links) {
					edge = links[i]
				}
				record = le.AppendUint32(le.AppendUint32(record, edge.To), math.Float32bits(edge.Distance))
			}
			return use(node, record)
		})
	})
}

// writeJoined writes the nodes of a bucket, each with the nearest of its links from all its shards.
func (g *graphBuild) writeJoined(ctx context.Context, lists *buckets, number, maxLinks int) error {
	joined := map[uint32][]hnsw.Link{}
	err := lists.eachRecord(ctx, number, &g.buffer, func(record []byte) error {
		links := joined[le.Uint32(record)]
		for stored := range slices.Chunk(record[nodeBytes:], 8) {
			edge := hnsw.Link{To: le.Uint32(stored), Distance: math.Float32frombits(le.Uint32(stored[4:]))}
			if edge.To != hnsw.Gone && !slices.ContainsFunc(links, func(other hnsw.Link) bool { return other.To == edge.To }) {
				links = append(links, edge)
			}
		}
		joined[le.Uint32(record)] = links
		return nil
	})
	for _, node := range slices.Sorted(maps.Keys(joined)) {
		if links := joined[node]; err == nil {
			slices.SortStableFunc(links, hnsw.Nearer)
			err = g.out.add(node, links[:min(len(links), maxLinks)])
		}
	}
	return err
}
