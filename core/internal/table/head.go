package table

import (
	"context"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Head is what a listing shows of a table's latest version.
type Head struct {
	Version uint64
	// Stamp also tells the version from the one of its number in a table that was removed and written again.
	Stamp  string
	naming naming
}

// Head takes one request, and reads no manifest.
func (t *Table) Head(ctx context.Context) (Head, error) {
	listed, err := t.list(ctx, onlyLatest)
	if err != nil {
		return Head{}, err
	}
	file := listed.newestFile
	if file.Name != "" && file.Modified.IsZero() {
		// If a cleanup has taken it, the stamp matches no other.
		file, _ = t.Store.Stat(ctx, VersionsFolder+"/"+file.Name)
	}
	return Head{listed.latest, fmt.Sprintf("%d/%d/%d", listed.latest, file.Size, file.Modified.UnixNano()), listed.naming}, nil
}

// Load gives the version of a head, or else the latest one. The snapshot has a Table of its own, so t holds on to nothing.
func (t *Table) Load(ctx context.Context, head Head) (*Snapshot, error) {
	own := &Table{URI: t.URI, Store: t.Store, env: t.env}
	if head.Version != 0 {
		if snapshot, err := own.load(ctx, head.naming, head.Version); err == nil || errs.KindOf(err) != errs.NotFound {
			return snapshot, err
		}
	}
	return own.Latest(ctx)
}
