package vector

import (
	"errors"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/hnsw"
)

// graphWriter appends consecutive rows to a file that has the graph's columns.
type graphWriter struct {
	// Each has an entry for each of graphColumns.
	pages     [3]batch.Batch
	to        [3]*file.PageWriter
	encoder   file.Encoder
	pageBytes int
	neighbors []uint32
	distances []float32
}

func newGraphWriter(to *file.Writer, pageBytes int) *graphWriter {
	w := &graphWriter{pageBytes: pageBytes}
	for _, leaf := range to.Leaves {
		if i := slices.Index(graphColumns, leaf.Path[0].Name); i >= 0 {
			w.to[i] = to.NewPageWriter(leaf)
			w.pages[i].Reset(leaf)
		}
	}
	return w
}

// addGraph writes some levels, notes their offsets in their head, and returns their rows.
func (w *graphWriter) addGraph(head *graphHead, levels []*hnsw.Level) (rows int, _ error) {
	head.LevelOffsets = []int{0}
	for _, l := range levels {
		for member, links := range l.Links {
			for i := range links {
				links[i].To = l.Nodes[links[i].To]
			}
			if err := w.add(l.Nodes[member], links); err != nil {
				return 0, err
			}
		}
		rows += len(l.Nodes)
		head.LevelOffsets = append(head.LevelOffsets, rows)
	}
	for len(head.LevelOffsets) <= int(head.Params.Levels) {
		head.LevelOffsets = append(head.LevelOffsets, rows)
	}
	return rows, nil
}

// add writes a node with its links to other nodes.
func (w *graphWriter) add(node uint32, links []hnsw.Link) error {
	w.neighbors, w.distances = w.neighbors[:0], w.distances[:0]
	for _, edge := range links {
		w.neighbors, w.distances = append(w.neighbors, edge.To), append(w.distances, edge.Distance)
	}
	w.pages[0].AppendFixed(buf.Bytes([]uint32{node}))
	indexfile.AppendList(&w.pages[1], buf.Bytes(w.neighbors))
	indexfile.AppendList(&w.pages[2], buf.Bytes(w.distances))
	if w.pages[1].Size() < w.pageBytes/2 {
		return nil
	}
	return w.flush()
}

func (w *graphWriter) flush() (err error) {
	for i, to := range w.to {
		err = errors.Join(err, to.Write(&w.encoder, &w.pages[i]))
		w.pages[i].Reset(w.pages[i].Leaf)
	}
	return err
}
