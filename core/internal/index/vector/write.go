package vector

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// The global buffers of the files that we build.
const (
	partitionsBuffer = 1
	codebookBuffer   = 2
)

// pageRuns groups partitions into runs of about a page, and returns the first of each and then their number.
func pageRuns(bounds []int, rowBytes, pageBytes int) []int {
	starts := []int{0}
	for p := 1; p < len(bounds); p++ {
		if (bounds[p]-bounds[starts[len(starts)-1]])*rowBytes >= pageBytes/2 || p == len(bounds)-1 {
			starts = append(starts, p)
		}
	}
	return starts
}

func (b *builder) writeCodes(ctx context.Context) error {
	bounds := b.records.bounds()
	rows := bounds[b.partitions]
	out, err := b.job.To.Create(ctx, codesFile, b.job.To.Version, b.leaves, int64(rows*b.records.recordBytes))
	if err != nil {
		return err
	}
	starts := pageRuns(bounds, b.records.recordBytes, b.job.Budget.PageBytes)
	places := make([][]*file.PageWriter, len(starts)-1)
	for i := range places {
		for _, leaf := range b.leaves {
			places[i] = append(places[i], out.NewPageWriter(leaf))
		}
	}
	writers := make([]codeWriter, b.job.Budget.Workers)
	err = parallel.Run(ctx, b.job.Budget, len(places), func(ctx context.Context, w *parallel.Worker, i int) error {
		c := &writers[w.Index]
		if c.builder, c.worker, c.to = b, w, places[i]; c.pages == nil {
			c.pages = make([]codePage, len(b.leaves))
		}
		for p := starts[i]; p < starts[i+1]; p++ {
			if err := c.writePartition(ctx, p); err != nil {
				return err
			}
		}
		return c.flush(0)
	})
	if err != nil {
		return err
	}
	buffers := []proto.Message{layoutOf(bounds)}
	if b.codebook != nil && !b.inlinesCodebook() {
		buffers = append(buffers, b.codebook.tensor(b.dim))
	}
	return finish(out, rows, map[string]string{"distance_type": b.metric, storageKey: jsonText([]string{b.storageText()})}, buffers...)
}

// codeWriter is one thread's, and writes a run of partitions to each column.
type codeWriter struct {
	*builder
	worker *parallel.Worker
	to     []*file.PageWriter
	pages  []codePage
	// buffer and rows are scratch.
	buffer, rows []byte
}

// flush writes the pages, if together they have at least the given size.
func (c *codeWriter) flush(least int) (err error) {
	for _, page := range c.pages {
		least -= len(page.pending)
	}
	for i := 0; i < len(c.pages) && least <= 0 && err == nil; i++ {
		err = c.pages[i].flush(c.worker, c.leaves[i], c.to[i])
	}
	return err
}

func (c *codeWriter) writePartition(ctx context.Context, p int) error {
	transposed := c.quantizer == "PQ" && !c.byRow
	err := c.records.each(ctx, p, &c.buffer, func(records []byte) error {
		offset := 0
		for i, leaf := range c.leaves {
			switch page := &c.pages[i]; {
			case i == codeLeaf && transposed:
			case i == codeLeaf && c.quantizer == "RQ" && !c.byRow:
				c.rows = c.records.appendField(c.rows[:0], records, offset, leaf.Width)
				page.pending = appendBlocks(page.pending, c.rows, leaf.Width)
			default:
				page.pending = c.records.appendField(page.pending, records, offset, leaf.Width)
			}
			offset += leaf.Width
		}
		return c.flush(c.worker.PageBytes)
	})
	if err != nil || !transposed {
		return err
	}
	return c.writeTransposed(ctx, p)
}

// writeTransposed reads a partition once for each few bytes of its codes, as many as fit in memory.
func (c *codeWriter) writeTransposed(ctx context.Context, p int) (err error) {
	count, width, page := c.records.all[p].count, c.codeBytes(), &c.pages[codeLeaf]
	atOnce := max(1, 2*c.worker.PageBytes/max(count, 1))
	for first := 0; first < width && err == nil; first += atOnce {
		columns, done := min(atOnce, width-first), 0
		if columns == 1 {
			err = c.records.each(ctx, p, &c.buffer, func(records []byte) error {
				page.pending = c.records.appendField(page.pending, records, idBytes+first, 1)
				return c.flush(c.worker.PageBytes)
			})
			continue
		}
		at := len(page.pending)
		page.pending = slices.Grow(page.pending, columns*count)[:at+columns*count]
		err = c.records.each(ctx, p, &c.buffer, func(records []byte) error {
			rows, stride := len(records)/c.records.recordBytes, c.records.recordBytes
			for column := range columns {
				for i, dst := 0, page.pending[at+column*count+done:][:rows]; i < len(dst); i++ {
					dst[i] = records[i*stride+idBytes+first+column]
				}
			}
			done += rows
			return nil
		})
		err = cmp.Or(err, c.flush(c.worker.PageBytes))
	}
	return err
}

func (b *builder) writeMain(ctx context.Context) error {
	head := jsonText(map[string]string{"type": b.kind(), "distance_type": b.metric})
	leaves, err := indexfile.Leaves(b.mainColumns()...)
	if err != nil {
		return err
	}
	if b.hasGraphs {
		// A node's links take several times what other types keep of a row.
		b.job.To.ExpectedBytes *= 4
	}
	out, err := b.job.To.Create(ctx, mainFile, b.job.To.Version, leaves, 0)
	if err != nil {
		return err
	}
	key, texts, bounds := "lance:flat", make([]string, b.partitions), make([]int, b.partitions+1)
	if b.hasGraphs {
		key = graphsKey
		if err := b.writeGraphs(ctx, out, texts, bounds); err != nil {
			return err
		}
	}
	layout := layoutOf(bounds)
	layout.Centroids, layout.Loss = b.centroids.tensor(b.items), &b.loss
	return finish(out, bounds[b.partitions], map[string]string{kindKey: head, key: jsonText(texts)}, layout)
}

func (s *settings) mainColumns() []indexfile.Column {
	if !s.hasGraphs {
		return []indexfile.Column{{Name: "__flat_marker", Type: "uint64"}}
	}
	list := func(name, of string) indexfile.Column {
		return indexfile.Column{Name: name, Type: "list", Nullable: true, Children: []indexfile.Column{{Name: "item", Type: of, Nullable: true}}}
	}
	return []indexfile.Column{{Name: nodeColumn, Type: "uint32", Nullable: true}, list(neighborsColumn, "uint32"), list(distancesColumn, "float")}
}

func layoutOf(bounds []int) *pb.IvfPartitions {
	layout := &pb.IvfPartitions{}
	for i, end := range bounds[1:] {
		layout.FirstRows, layout.RowCounts = append(layout.FirstRows, uint64(bounds[i])), append(layout.RowCounts, uint32(end-bounds[i]))
	}
	return layout
}

// finish ends a new file, whose first buffer is its partitions.
func finish(out *file.Writer, rows int, keys map[string]string, buffers ...proto.Message) error {
	for _, message := range buffers {
		data, err := proto.Marshal(message)
		if err == nil {
			_, err = out.AddGlobalBuffer(data)
		}
		if err != nil {
			return err
		}
	}
	metadata := map[string][]byte{partitionsKey: []byte(strconv.Itoa(partitionsBuffer))}
	for key, value := range keys {
		metadata[key] = []byte(value)
	}
	return out.Finish(uint64(rows), metadata)
}
