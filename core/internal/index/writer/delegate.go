package writer

import (
	"errors"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// ErrDelegated ends an attempt at a commit that needs the outputs of a Delegate's orders. The next attempt finds them.
var ErrDelegated = errors.New("segments are being written elsewhere")

// mostRanges bounds the tasks of one remap.
const mostRanges = 256

// Delegate gathers the segments that other machines are to write.
type Delegate struct {
	// Workers is how many tasks can run at once. A remap is divided among them, in ranges of at least RangeBytes.
	Workers, RangeBytes int64

	mutex  sync.Mutex
	orders []*Order
}

// Order is a task, with what a worker must know of the commit that it is for.
type Order struct {
	Task
	// View is that of the draft.
	View *catalog.View
	// Rewrites has those that concern the task's segments.
	Rewrites []catalog.Rewrite

	writer *Writer
	key    string
	kind   *segment.Type
}

// TakeOrders returns those that were made since the last call.
func (d *Delegate) TakeOrders() (orders []*Order) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	orders, d.orders = d.orders, nil
	return orders
}

func (d *Delegate) hasOrders() bool { return d != nil && len(d.orders) > 0 }

func (w *Writer) order(v *catalog.View, rewrites []catalog.Rewrite, key string, entries []*catalog.Entry, wanted *roaring.Bitmap, task Task) {
	task.Fragments = wanted.ToArray()
	for _, e := range entries {
		task.Segments = append(task.Segments, table.SegmentID(e.Id))
	}
	o, covered := &Order{Task: task, View: v, writer: w, key: key, kind: entries[0].Type}, catalog.CoveredBy(entries)
	for i, move := range catalog.MovesOf(rewrites) {
		if covered.Intersects(move.From) {
			o.Rewrites = append(o.Rewrites, rewrites[i])
		}
	}
	w.Delegate.mutex.Lock()
	defer w.Delegate.mutex.Unlock()
	w.Delegate.orders = append(w.Delegate.orders, o)
}

// delegateRemap orders a whole remap, or its ranges, or their joining once they are all there.
func (w *Writer) delegateRemap(v *catalog.View, rewrites []catalog.Rewrite, r *Remap) {
	key, entries := Key(v, rewrites, r.Entry), []*catalog.Entry{r.Entry}
	count := int(min(mostRanges, w.Delegate.Workers, int64(r.Size())/w.Delegate.RangeBytes))
	if count < 2 || r.Type.JoinRanges == nil {
		w.order(v, rewrites, key, entries, r.Wanted, Task{})
		return
	}
	var written []string
	covers := roaring.New()
	for i := range count {
		rangeKey := fmt.Sprint(i, "/", key)
		if made := w.writtenBefore(rangeKey, r.Wanted); made != nil {
			written = append(written, table.SegmentID(made.id))
			covers.Or(made.covers)
		} else {
			w.order(v, rewrites, rangeKey, entries, r.Wanted, Task{Range: segment.Range{Index: i, Count: count}})
		}
	}
	if len(written) == count {
		w.order(v, nil, key, entries, covers, Task{Ranges: written})
	}
}

// Accept takes what a worker wrote. Its files are then the writer's to commit or remove.
func (o *Order) Accept(out *Output) error {
	id, err := out.check(o.View)
	if err != nil {
		return err
	}
	made, err := o.writer.startSegment(o.View, o.kind, id, roaring.BitmapOf(o.Fragments...))
	made.Written, made.output.Adopted, made.from = segment.Written{TypeURL: out.TypeURL, Details: out.Details, Version: out.Version}, out.Files, o.View
	o.writer.remember(o.key, made)
	return err
}
