package catalog

import (
	"context"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// HoldsAddresses says whether a segment's files must change when rows move.
func (v *View) HoldsAddresses(e *Entry) bool {
	opened, err := v.Open(e.IndexMetadata)
	return !v.HasStableRowIDs() || err != nil || e.Stored == nil || e.Type == nil || e.Type.HoldsAddresses == nil || e.Type.HoldsAddresses(opened)
}

// Obstacle says why a segment cannot follow its rows through a compaction, or is empty if it can.
func (v *View) Obstacle(ctx context.Context, e *Entry) (string, error) {
	if !v.HoldsAddresses(e) {
		return "", nil
	}
	return v.RemapObstacle(ctx, e)
}

// RemapObstacle says why a segment's files cannot be written again, or is empty if they can.
func (v *View) RemapObstacle(ctx context.Context, e *Entry) (string, error) {
	opened, err := v.Open(e.IndexMetadata)
	switch {
	case err != nil:
	case e.Stored == nil:
		return "it does not say which fragments it covers", nil
	case e.Type == nil && e.Details.GetTypeUrl() == "":
		return "it is a legacy index that does not name its type", nil
	case e.Type == nil:
		return fmt.Sprintf("its type %s is unknown", e.Details.TypeUrl), nil
	case e.Type.Remap == nil:
		return fmt.Sprintf("an index of type %s cannot be remapped", e.Type.Name), nil
	case opened.Field == nil:
		return "it is not on exactly one of the table's columns", nil
	case e.Type.RemapReadsRows:
		_, err = rowscan.NewRows(opened.Field, nil)
	}
	if err == nil && e.Type.CheckRemap != nil {
		err = e.Type.CheckRemap(ctx, opened)
	}
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return err.Error(), nil
	}
	return "", InIndex(e.Name, err)
}

// ListRows passes on the row ids or addresses in a segment that can be remapped.
func (v *View) ListRows(ctx context.Context, b *budget.Budget, e *Entry, visit segment.VisitRows) (err error) {
	defer errs.Recover(&err)
	opened, err := v.Open(e.IndexMetadata)
	if err != nil {
		return err
	}
	return e.Type.ListRows(ctx, b, opened, visit)
}
