package zones

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// jobRows is large because each job ends a page in every column.
const jobRows = 4 << 20

// addFragments makes the zones of some fragments.
func (o *output) addFragments(ctx context.Context, b *budget.Budget, rows *rowscan.Rows, plan Plan) error {
	groups := rows.Groups(b.Workers, jobRows)
	results := make([]result, len(groups))
	for i := range results {
		for _, leaf := range o.Leaves {
			results[i].places = append(results[i].places, o.NewPageWriter(leaf))
		}
	}
	err := parallel.Run(ctx, b, len(groups), func(ctx context.Context, w *parallel.Worker, i int) error {
		return newMaker(w, &results[i], o.Leaves, rows, plan).run(ctx, groups[i])
	})
	for i := 0; i < len(results) && err == nil; i++ {
		o.zones += results[i].zones
		err = o.nulls.AddWritten(rowset.Treemap, results[i].nulls)
	}
	return err
}

// result is one job's part of the file.
type result struct {
	places []*file.PageWriter
	zones  int
	nulls  []byte
}

// maker cuts the rows of consecutive fragments into zones.
type maker struct {
	*result
	worker   *parallel.Worker
	rows     *rowscan.Rows
	zoneRows int
	aligned  bool
	summary  Summary
	// pending has a batch for each leaf of the file, and so do bounds and own together.
	pending, bounds, own []*batch.Batch
	nullRows             rowset.Writer
	isNull               []bool

	// fragmentRows counts deleted rows too.
	fragmentRows uint64
	// These describe the open zone.
	first, last uint64
	live        int
	nullCount   uint32
}

func newMaker(w *parallel.Worker, into *result, leaves []*batch.Leaf, rows *rowscan.Rows, plan Plan) *maker {
	m := &maker{result: into, worker: w, rows: rows, zoneRows: plan.ZoneRows, aligned: plan.Aligned, summary: plan.NewSummary()}
	for _, leaf := range leaves {
		decoded := &batch.Batch{}
		decoded.Reset(leaf)
		m.pending = append(m.pending, decoded)
		if slices.ContainsFunc(Bounds, func(c indexfile.Column) bool { return c.Name == leaf.Path[0].Name }) {
			m.bounds = append(m.bounds, decoded)
		} else {
			m.own = append(m.own, decoded)
		}
	}
	return m
}

func (m *maker) run(ctx context.Context, fragments []rowscan.Fragment) error {
	for i := range fragments {
		m.fragmentRows = fragments[i].Rows
		if err := m.rows.Scan(ctx, m.worker, &fragments[i], m.add); err != nil {
			return err
		}
		if err := m.endZone(); err != nil {
			return err
		}
	}
	m.nulls = m.nullRows.Finish(nil, rowset.Treemap)
	return m.flush(0)
}

func (m *maker) add(chunk *rowscan.Chunk) error {
	chunk.Flatten()
	m.findNulls(chunk.Batch)
	if m.aligned {
		return m.addAligned(chunk)
	}
	for from := 0; from < chunk.Rows; {
		to := from + min(chunk.Rows-from, m.zoneRows-m.live)
		if m.live == 0 {
			m.first = chunk.Addresses[from]
		}
		m.addRows(chunk, from, to)
		if m.last, m.live, from = chunk.Addresses[to-1], m.live+to-from, to; m.live == m.zoneRows {
			if err := m.endZone(); err != nil {
				return err
			}
		}
	}
	return nil
}

// addAligned makes no zone where every row is deleted.
func (m *maker) addAligned(chunk *rowscan.Chunk) error {
	for from := 0; from < chunk.Rows; {
		address := chunk.Addresses[from]
		if m.live == 0 || address > m.last {
			if err := m.endZone(); err != nil {
				return err
			}
			offset, size := uint64(uint32(address)), uint64(m.zoneRows)
			m.first = address - offset%size
			m.last = m.first + min(size, m.fragmentRows-(offset-offset%size)) - 1
		}
		n, _ := slices.BinarySearch(chunk.Addresses[from:chunk.Rows], m.last+1)
		m.addRows(chunk, from, from+n)
		m.live, from = m.live+n, from+n
	}
	return nil
}

// findNulls flags the rows in which the field or a struct above it is null. It leaves no flags if none can be.
func (m *maker) findNulls(b *batch.Batch) {
	depth := slices.Index(b.Leaf.Path, m.rows.Field)
	null, empty := b.Leaf.NullDef(depth), uint16(0)
	if m.rows.Field.IsList() {
		empty = null + 1
	}
	m.isNull = m.isNull[:0]
	for level, def := range b.Def {
		if len(b.Rep) == 0 || b.Rep[level] == b.Leaf.MaxRep {
			m.isNull = append(m.isNull, def >= null && def != empty)
		}
	}
}

// addRows takes rows that lie in the open zone, a run of nulls or of values at a time.
func (m *maker) addRows(chunk *rowscan.Chunk, from, to int) {
	if len(m.isNull) == 0 {
		m.summary.Add(chunk.Batch, from, to)
		return
	}
	for end := from; from < to; from = end {
		for end < to && m.isNull[end] == m.isNull[from] {
			end++
		}
		if m.isNull[from] {
			m.nullRows.Add(chunk.Addresses[from:end])
			m.nullCount += uint32(end - from)
		} else {
			m.summary.Add(chunk.Batch, from, end)
		}
	}
}

func (m *maker) endZone() error {
	if m.live == 0 {
		return nil
	}
	for i, bound := range [...]uint64{m.first >> 32, uint64(uint32(m.first)), m.last - m.first + 1} {
		m.bounds[i].Append(buf.Bytes([]uint64{bound}))
	}
	m.summary.Finish(m.own, m.nullCount)
	m.zones, m.live, m.nullCount = m.zones+1, 0, 0
	return m.flush(m.worker.PageBytes / 2)
}

// flush writes each pending batch that has reached a size.
func (m *maker) flush(size int) error {
	for i, decoded := range m.pending {
		if decoded.Size() >= size {
			if err := m.places[i].Write(&m.worker.Encoder, decoded); err != nil {
				return err
			}
			decoded.Reset(decoded.Leaf)
		}
	}
	return nil
}
