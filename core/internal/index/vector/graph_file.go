package vector

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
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

// link is an edge to a member of the same level.
type link struct {
	to       uint32
	distance float32
}

// level is one layer of a graph. Its members are numbered from zero; nodes has their positions in the partition.
type level struct {
	nodes []uint32
	links [][]link
}

// graphColumn is one of a graph's three columns, being read and written.
type graphColumn struct {
	leaf   *file.Leaf
	cursor file.Cursor
	in     file.Batch
	out    file.Batch
	to     *file.Segment
}

// graphStream reads the graphs of a file one after the other, and writes others to a file like it.
type graphStream struct {
	from                        *segment.File
	nodes, neighbors, distances graphColumn
	encoder                     file.Encoder
	pageBytes                   int
}

func newGraphStream(ctx context.Context, from *segment.File, to *file.Writer, pageBytes int) (*graphStream, error) {
	s := &graphStream{from: from, pageBytes: pageBytes}
	for i, name := range []string{nodeColumn, neighborsColumn, distancesColumn} {
		leaf, err := from.Leaf(name)
		if err != nil {
			return nil, err
		}
		column, err := from.Column(leaf)
		if err != nil {
			return nil, err
		}
		c := s.columns()[i]
		c.leaf, c.to = leaf, to.NewSegment(leaf)
		c.cursor.Open(ctx, column, leaf)
		c.out.Reset(leaf)
	}
	return s, nil
}

func (s *graphStream) columns() [3]*graphColumn {
	return [...]*graphColumn{&s.nodes, &s.neighbors, &s.distances}
}

// read returns the next graph, which has the given rows and nodes.
//
// Levels are told apart by their nodes, which rise within each. The stored offsets will not do: pylance 4.0.0
// leaves the entry point out of those of the upper levels.
func (s *graphStream) read(rows, nodes int) ([]*level, error) {
	const rowsAtOnce = 4096
	var levels []*level
	for ; rows > 0; rows -= rowsAtOnce {
		ids, lists, err := s.readRows(min(rows, rowsAtOnce))
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			if int(id) >= nodes || slices.ContainsFunc(lists[i], func(l link) bool { return int(l.to) >= nodes }) {
				return nil, corrupt(s.from, "a graph of %d nodes names one beyond them", nodes)
			}
			if len(levels) == 0 {
				levels = append(levels, &level{nodes: make([]uint32, 0, nodes), links: make([][]link, 0, nodes)})
			} else if last := levels[len(levels)-1].nodes; id <= last[len(last)-1] {
				levels = append(levels, &level{})
			}
			l := levels[len(levels)-1]
			l.nodes, l.links = append(l.nodes, id), append(l.links, lists[i])
		}
	}
	if nodes > 0 && (len(levels) == 0 || len(levels[0].nodes) != nodes) {
		return nil, corrupt(s.from, "a graph lacks some of its partition's %d rows", nodes)
	}
	for i := 1; i < len(levels); i++ {
		levels[i].numberMembers()
	}
	return levels, nil
}

// numberMembers turns links to nodes into links to members, less any that leave the level.
func (l *level) numberMembers() {
	for i, links := range l.links {
		l.links[i] = links[:0]
		for _, edge := range links {
			if member, ok := slices.BinarySearch(l.nodes, edge.to); ok {
				l.links[i] = append(l.links[i], link{uint32(member), edge.distance})
			}
		}
	}
}

func (s *graphStream) readRows(rows int) (ids []uint32, lists [][]link, err error) {
	for _, c := range s.columns() {
		c.in.Reset(c.leaf)
		if err := c.cursor.ReadAll(&c.in, rows); err != nil {
			return nil, nil, err
		}
		c.in.Flatten()
	}
	in := &s.neighbors.in
	neighbors, distances := file.View[uint32](in.Data), file.View[float32](s.distances.in.Data)
	if len(neighbors) != len(distances) || !slices.Equal(in.Rep, s.distances.in.Rep) {
		return nil, nil, corrupt(s.from, "its neighbors and distances do not pair up")
	}
	links := make([]link, len(neighbors))
	for i, to := range neighbors {
		links[i] = link{to, distances[i]}
	}
	starts := segment.ListStarts(nil, in, 1)
	for row := range rows {
		lists = append(lists, links[starts[row]:starts[row+1]:starts[row+1]])
	}
	return file.View[uint32](s.nodes.in.Data), lists, nil
}

// write appends a level to the new file.
func (s *graphStream) write(l *level) error {
	var neighbors []uint32
	var distances []float32
	for i, links := range l.links {
		neighbors, distances = neighbors[:0], distances[:0]
		for _, edge := range links {
			neighbors, distances = append(neighbors, l.nodes[edge.to]), append(distances, edge.distance)
		}
		s.nodes.out.AppendFixed(file.Bytes(l.nodes[i : i+1]))
		segment.AppendList(&s.neighbors.out, file.Bytes(neighbors))
		segment.AppendList(&s.distances.out, file.Bytes(distances))
		if s.neighbors.out.Size() >= s.pageBytes/2 {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *graphStream) flush() (err error) {
	for _, c := range s.columns() {
		err = errors.Join(err, c.to.Write(&s.encoder, &c.out))
		c.out.Reset(c.leaf)
	}
	return err
}
