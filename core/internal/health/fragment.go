package health

import (
	"context"
	"errors"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
)

// batchBytes is about how much of a column is decoded at a time.
const batchBytes = 256 << 10

// fragmentCheck examines one fragment.
type fragmentCheck struct {
	findings
	snapshot  *table.Snapshot
	selection *scan.Selection
	deep      bool
	fragment  *pb.Fragment

	// source has only the files that passed their own checks.
	source scan.Source
	// liveRows is the manifest's count, unless the files give one.
	liveRows uint64
	// lineage is nil unless the fragment has stable row ids, and its live rows are known.
	lineage *rowid.Lineage
}

func (c *fragmentCheck) note(check string, problem error) bool {
	return c.add(Finding{Check: check, FragmentID: new(c.fragment.Id)}, problem)
}

func (c *fragmentCheck) run(ctx context.Context) {
	c.liveRows = recordedRows(c.fragment)
	rowsKnown := c.snapshot.KnowsRows(c.fragment) || len(c.fragment.Files) == 0
	if rowsKnown {
		c.source.Rows = c.fragment.PhysicalRows
	}
	var opened []*file.File
	for _, data := range c.fragment.Files {
		if f := c.checkFile(ctx, data, &rowsKnown); f != nil {
			defer f.Close()
			opened = append(opened, f)
		}
	}
	if !rowsKnown {
		c.note(checkManifest, errs.New(errs.Unsupported, "its deletions and row ids were not checked, since the number of its rows is unknown"))
		return
	}
	var err error
	c.source.Deleted, err = c.snapshot.Deletions(ctx, c.fragment, c.source.Rows)
	liveKnown := c.note(checkDeletionFile, err)
	if liveKnown {
		c.liveRows = uint64(c.source.LiveBefore(int(c.source.Rows)))
	}
	if c.snapshot.HasStableRowIDs() {
		lineage, err := rowid.Load(ctx, c.snapshot, c.fragment, c.source.Rows, c.source.Deleted)
		if c.note(checkRowIDs, err) && liveKnown {
			c.lineage = lineage
		}
	}
	if c.selection != nil {
		c.checkColumns(ctx, c.selection.FromFiles(&c.source, opened), len(opened) == len(c.fragment.Files))
	}
}

// checkFile returns the file, open, if it can be read. The first such file gives the rows, if the manifest does not.
func (c *fragmentCheck) checkFile(ctx context.Context, data *pb.DataFile, rowsKnown *bool) *file.File {
	located, err := source.File(c.snapshot, data)
	if !c.note(checkDataFile, err) {
		return nil
	}
	version, err := file.VersionOf(data.MajorVersion, data.MinorVersion)
	if err != nil {
		c.note(checkDataFile, source.CheckSize(ctx, located.Store, located.Path, data.Size))
		c.add(Finding{Check: checkDataFile}, fmt.Errorf("of some data files only the size was checked: %w", err))
		return nil
	}
	open := file.OpenMetadata
	if c.deep {
		open = file.Open
	}
	f, err := open(ctx, located.Store, located.Path, located.Size)
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		err = errs.New(errs.Corrupt, "%w, but the manifest says %s", err, version)
	}
	if !c.note(checkDataFile, err) {
		return nil
	}
	header, err := f.Header()
	if err == nil && !*rowsKnown && header.Rows < 1<<32 {
		c.source.Rows, *rowsKnown = header.Rows, true
	}
	switch {
	case err != nil:
	case f.Version != version:
		err = errs.New(errs.Corrupt, "%s is of format %s, but the manifest says %s", f.Name, f.Version, version)
	case header.Rows != c.source.Rows:
		err = errs.New(errs.Corrupt, "%s has %d rows, but its fragment has %d", f.Name, header.Rows, c.source.Rows)
	case len(data.Fields) != len(data.Columns):
		err = errs.New(errs.Corrupt, "the manifest gives %s %d fields in %d columns", f.Name, len(data.Fields), len(data.Columns))
	}
	if !c.note(checkDataFile, err) {
		f.Close()
		return nil
	}
	c.source.Files = append(c.source.Files, located)
	return f
}

// checkColumns takes a fragment that is whole, or lacks the files that cannot be read.
func (c *fragmentCheck) checkColumns(ctx context.Context, fragment *scan.Fragment, isWhole bool) {
	var reader scan.Reader
	var decoded batch.Batch
	problems := c.faults.count + c.unchecked.count
	for _, leaf := range c.selection.Leaves {
		holders := fragment.Holders(leaf)
		if len(holders) > 1 {
			c.note(checkManifest, errs.New(errs.Corrupt, "column %q is in both %s and %s", leaf.Field.Path(), holders[0].Name, holders[1].Name))
		} else if len(holders) == 0 && !isWhole {
			continue
		}
		column, err := fragment.Column(leaf)
		if c.note(checkDataFile, err) && column.Stored != nil && (c.deep || leaf.Blob != batch.NoBlob) {
			c.note(checkDataFile, c.readColumn(ctx, column, &reader, &decoded))
		}
	}
	faults, err := fragment.Damage(ctx)
	// A column that cannot be read has been named already.
	if problems == c.faults.count+c.unchecked.count || errs.KindOf(err) == errs.IO {
		c.note(checkDataFile, err)
	}
	for _, fault := range faults {
		c.note(checkDataFile, fmt.Errorf("%w; a compaction mends that", fault))
	}
}

// readColumn decodes a column's live rows, and looks for their payloads if they are blobs.
func (c *fragmentCheck) readColumn(ctx context.Context, column *scan.Column, reader *scan.Reader, decoded *batch.Batch) error {
	payloads := rewrite.Payloads{Column: column, Root: c.snapshot.Root}
	defer payloads.Close()
	var lastProblem string
	checkPayload := func(_ int, description []byte) error {
		switch _, err := payloads.Open(ctx, description); {
		case errors.Is(err, rewrite.ErrExternalBlob):
			c.add(Finding{Check: checkBlob}, errs.New(errs.Unsupported, "the external blobs of column %q were not looked for", column.Leaf.Field.Path()))
		// The blobs of a missing pack are one fault.
		case err != nil && err.Error() != lastProblem:
			lastProblem = err.Error()
			c.note(checkBlob, err)
		}
		return c.failure
	}
	consume := func() error {
		defer decoded.Reset(column.Leaf)
		if column.Leaf.Blob == batch.NoBlob {
			return nil
		}
		return decoded.EachValue(checkPayload)
	}
	decoded.Reset(column.Leaf)
	if err := reader.Read(ctx, column, 0, int(c.source.Rows), decoded, batchBytes, consume); err != nil {
		return err
	}
	return consume()
}
