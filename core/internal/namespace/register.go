package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

const (
	registerFolder = "__manifest"
	batchBytes     = 1 << 20
)

// register is the Lance table in which a dir namespace lists its tables and child namespaces.
type register struct {
	env table.Environment
	uri string

	lock sync.Mutex
	// known has the rows of snapshot, to save a walk from scanning them again for each table.
	snapshot *table.Snapshot
	known    *objects
}

// read returns the latest rows. A register that was never written has none.
func (r *register) read(ctx context.Context) (_ *objects, err error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	var latest *table.Snapshot
	if r.snapshot == nil {
		latest, err = table.Open(ctx, r.env, r.uri, 0, "")
	} else {
		latest, err = r.snapshot.Table.Latest(ctx)
	}
	if errors.Is(err, table.ErrNoTable) {
		return new(objects), nil
	} else if err != nil || latest == r.snapshot {
		return r.known, err
	}
	known, err := readObjects(ctx, latest)
	if err != nil {
		return nil, fmt.Errorf("cannot read the namespace's %s: %w", r.uri, err)
	}
	r.snapshot, r.known = latest, known
	return known, nil
}

func readObjects(ctx context.Context, snapshot *table.Snapshot) (*objects, error) {
	known, err := newObjects(snapshot.Manifest.TableMetadata)
	if err != nil {
		return nil, err
	}
	selection, err := selectStrings(snapshot, "object_id", "object_type", "location")
	if err != nil {
		return nil, err
	}
	for _, fragment := range snapshot.Manifest.Fragments {
		columns, err := readStrings(ctx, snapshot, fragment, selection)
		if err != nil {
			return nil, err
		}
		for row, id := range columns[0] {
			switch path := strings.Trim(columns[2][row], "/"); columns[1][row] {
			case "namespace":
				known.namespaces[id] = true
			case "table":
				known.tables[id], known.locations[path] = path, true
			}
		}
	}
	return known, nil
}

func selectStrings(snapshot *table.Snapshot, names ...string) (*scan.Selection, error) {
	all, err := schema.New(snapshot.Manifest.Fields, nil)
	if err != nil {
		return nil, err
	}
	var fields []*schema.Field
	for _, name := range names {
		at := slices.IndexFunc(all.Roots, func(field *schema.Field) bool { return field.Name == name })
		if at < 0 || all.Roots[at].LogicalType != "string" && all.Roots[at].LogicalType != "large_string" {
			return nil, errs.New(errs.Unsupported, "it has no string column %q", name)
		}
		fields = append(fields, all.Roots[at])
	}
	return scan.Select(fields)
}

// readStrings returns a fragment's live values, column by column. A null is empty.
func readStrings(ctx context.Context, snapshot *table.Snapshot, fragment *pb.Fragment, selection *scan.Selection) ([][]string, error) {
	rows, _, err := source.Count(ctx, snapshot, fragment)
	if err != nil {
		return nil, err
	}
	located, _, err := source.Open(ctx, snapshot, fragment, fragment.Files, rows)
	if err != nil {
		return nil, err
	}
	opened, err := selection.Open(ctx, &located)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	columns := make([][]string, len(selection.Leaves))
	for i, leaf := range selection.Leaves {
		if columns[i], err = readColumn(ctx, opened, leaf); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func readColumn(ctx context.Context, fragment *scan.Fragment, leaf *batch.Leaf) (values []string, _ error) {
	column, err := fragment.Column(leaf)
	if err != nil {
		return nil, err
	}
	var decoded batch.Batch
	drain := func() error {
		decoded.Flatten()
		for row := range decoded.Rows {
			value := ""
			if len(decoded.Def) == 0 || decoded.Def[row] == 0 {
				value = string(decoded.At(&leaf.Shape, row))
			}
			values = append(values, value)
		}
		decoded.Reset(leaf)
		return nil
	}
	decoded.Reset(leaf)
	if err := new(scan.Reader).Read(ctx, column, 0, int(fragment.Rows), &decoded, batchBytes, drain); err != nil {
		return nil, err
	}
	err = drain()
	return values, err
}
