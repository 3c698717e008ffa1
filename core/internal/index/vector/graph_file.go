package vector

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/hnsw"
)

const (
	nodeColumn      = "__vector_id"
	neighborsColumn = "__neighbors"
	distancesColumn = "_distance"
)

// graphHead is the metadata of one partition's graph. A partition that never had a row may have none.
type graphHead struct {
	Entry  uint32 `json:"entry_point"`
	Params struct {
		Levels   uint16 `json:"max_level"`
		M        uint32 `json:"m"`
		Ef       uint32 `json:"ef_construction"`
		Prefetch *int   `json:"prefetch_distance"`
	} `json:"params"`
	LevelOffsets []int `json:"level_offsets"`
}

func (x *index) graphTexts() (texts []string, err error) {
	if err := json.Unmarshal(x.main.Schema.Metadata[graphsKey], &texts); err != nil {
		return nil, corrupt(x.main, "%s: %v", graphsKey, err)
	}
	return texts, nil
}

func (x *index) graphHeads() ([]*graphHead, error) {
	texts, err := x.graphTexts()
	heads := make([]*graphHead, len(texts))
	for i, text := range texts {
		if text == "" {
			continue
		}
		heads[i] = &graphHead{}
		if err := json.Unmarshal([]byte(text), heads[i]); err != nil {
			return nil, corrupt(x.main, "%s: %v", graphsKey, err)
		}
		strict := json.NewDecoder(strings.NewReader(text))
		strict.DisallowUnknownFields()
		if err := strict.Decode(&graphHead{}); err != nil {
			return nil, errs.New(errs.Unsupported, "%s: %s: %w", x.main.Name, graphsKey, err)
		}
	}
	return heads, err
}

func marshalGraphHeads(heads []*graphHead) ([]byte, error) {
	texts := make([]string, len(heads))
	for i, head := range heads {
		if head != nil {
			text, err := json.Marshal(head)
			if err != nil {
				return nil, err
			}
			texts[i] = string(text)
		}
	}
	return json.Marshal(texts)
}

// storedGraphs is the graphs of a segment, to be read in the order of their partitions.
type storedGraphs struct {
	of      *partitioned
	heads   []*graphHead
	measure measure
	in      *graphReader
}

func (x *partitioned) openGraphs(ctx context.Context) (g *storedGraphs, err error) {
	g = &storedGraphs{of: x}
	if g.heads, err = x.graphHeads(); err != nil {
		return nil, err
	}
	if len(g.heads) != x.graphs.count() {
		return nil, corrupt(x.main, "it describes %d graphs of %d", len(g.heads), x.graphs.count())
	}
	if g.in, err = newGraphReader(ctx, x.main); err != nil {
		return nil, err
	}
	g.measure, err = x.storedMeasure()
	return g, err
}

// next reads the graph of partition p, which has no levels if the partition has no rows.
func (g *storedGraphs) next(p int) ([]*hnsw.Level, error) {
	x, head := g.of, g.heads[p]
	nodes := x.partitions.bounds[p+1] - x.partitions.bounds[p]
	levels, err := g.in.read(x.graphs.bounds[p+1]-x.graphs.bounds[p], nodes)
	if len(levels) > 0 && (head == nil || len(levels) > int(head.Params.Levels) || head.Params.M == 0 || int(head.Entry) >= nodes) {
		return nil, corrupt(x.main, "the graph of partition %d does not fit its metadata", p)
	}
	return levels, err
}

// skip passes over the graph of partition p.
func (g *storedGraphs) skip(p int) error {
	for _, c := range g.in.columns() {
		if end := g.of.graphs.bounds[p+1]; end < g.of.main.Rows {
			if err := c.cursor.Seek(end); err != nil {
				return err
			}
		}
	}
	return nil
}

// storedMeasure goes by the segment's files alone.
func (x *partitioned) storedMeasure() (measure, error) {
	s := &settings{quantizer: x.quantizer, metric: x.metric, column: vectorsOf(x.codeLeaf.Field.LogicalType)}
	if s.element == nil || (x.quantizer == "FLAT" && (s.element == uint8s) != (x.metric == "hamming")) {
		return measure{}, errs.New(errs.Unsupported, "an HNSW graph of %s by the metric %s is not supported", x.codeLeaf.Field.LogicalType, x.metric)
	}
	if err := s.readQuantizer(x.index); err != nil {
		return measure{}, err
	}
	if s.dim = s.items; x.quantizer == "PQ" {
		s.dim = x.storage.Dimension
	}
	if x.quantizer == "RQ" {
		if err := s.fitRabit(x); err != nil {
			return measure{}, err
		}
	}
	if s.codeBytes() != x.codeLeaf.Width {
		return measure{}, corrupt(x.codes, "its quantizer does not fit its codes")
	}
	return s.newMeasure(), nil
}

// graphReader reads the graphs of a file one after the other.
type graphReader struct {
	from                        *indexfile.File
	nodes, neighbors, distances graphColumn
}

type graphColumn struct {
	leaf   *batch.Leaf
	cursor file.Cursor
	in     batch.Batch
}

var graphColumns = []string{nodeColumn, neighborsColumn, distancesColumn}

func newGraphReader(ctx context.Context, from *indexfile.File) (*graphReader, error) {
	s := &graphReader{from: from}
	for i, c := range s.columns() {
		leaf, err := from.Leaf(graphColumns[i])
		if err != nil {
			return nil, err
		}
		column, err := from.Column(leaf)
		if err != nil {
			return nil, err
		}
		c.leaf = leaf
		c.cursor.Open(ctx, column, leaf)
	}
	return s, nil
}

func (s *graphReader) columns() [3]*graphColumn {
	return [...]*graphColumn{&s.nodes, &s.neighbors, &s.distances}
}

// read returns the next graph, which has the given rows and nodes.
//
// Levels are told apart by their nodes, which rise within each. The stored offsets will not do: pylance 4.0.0
// leaves the entry point out of those of the upper levels.
func (s *graphReader) read(rows, nodes int) ([]*hnsw.Level, error) {
	const rowsAtOnce = 4096
	var levels []*hnsw.Level
	for ; rows > 0; rows -= rowsAtOnce {
		ids, lists, err := s.readRows(min(rows, rowsAtOnce))
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			if int(id) >= nodes || slices.ContainsFunc(lists[i], func(l hnsw.Link) bool { return int(l.To) >= nodes }) {
				return nil, corrupt(s.from, "a graph of %d nodes names one beyond them", nodes)
			}
			if len(levels) == 0 {
				levels = append(levels, &hnsw.Level{Nodes: make([]uint32, 0, nodes), Links: make([][]hnsw.Link, 0, nodes)})
			} else if last := levels[len(levels)-1].Nodes; id <= last[len(last)-1] {
				levels = append(levels, &hnsw.Level{})
			}
			l := levels[len(levels)-1]
			l.Nodes, l.Links = append(l.Nodes, id), append(l.Links, lists[i])
		}
	}
	if nodes > 0 && (len(levels) == 0 || len(levels[0].Nodes) != nodes) {
		return nil, corrupt(s.from, "a graph lacks some of its partition's %d rows", nodes)
	}
	for i := 1; i < len(levels); i++ {
		numberMembers(levels[i])
	}
	return levels, nil
}

// numberMembers turns links to nodes into links to members, less any that leave the level.
func numberMembers(l *hnsw.Level) {
	for i, links := range l.Links {
		l.Links[i] = links[:0]
		for _, edge := range links {
			if member, ok := slices.BinarySearch(l.Nodes, edge.To); ok {
				l.Links[i] = append(l.Links[i], hnsw.Link{To: uint32(member), Distance: edge.Distance})
			}
		}
	}
}

func (s *graphReader) readRows(rows int) (ids []uint32, lists [][]hnsw.Link, err error) {
	for _, c := range s.columns() {
		c.in.Reset(c.leaf)
		if err := c.cursor.ReadAll(&c.in, rows); err != nil {
			return nil, nil, err
		}
		c.in.Flatten()
	}
	in := &s.neighbors.in
	neighbors, distances := buf.View[uint32](in.Data), buf.View[float32](s.distances.in.Data)
	if len(neighbors) != len(distances) || !slices.Equal(in.Rep, s.distances.in.Rep) {
		return nil, nil, corrupt(s.from, "its neighbors and distances do not pair up")
	}
	links := make([]hnsw.Link, len(neighbors))
	for i, to := range neighbors {
		links[i] = hnsw.Link{To: to, Distance: distances[i]}
	}
	starts := indexfile.ListStarts(nil, in, 1)
	for row := range rows {
		lists = append(lists, links[starts[row]:starts[row+1]:starts[row+1]])
	}
	return buf.View[uint32](s.nodes.in.Data), lists, nil
}
