package table

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

type listing struct {
	naming naming
	latest uint64
	// newestFile is the newest manifest in the storage.
	newestFile store.Info
	// versions is in no order.
	versions []uint64
	// hasHint may be wrongly false unless the listing is whole.
	hasHint, isWhole bool
}

// How far back a listing goes, if not to some version.
const (
	allVersions = 0
	onlyLatest  = math.MaxUint64
)

// list finds at least the latest version, and all after a given one. Where names sort newest first, an older history costs nothing.
func (t *Table) list(ctx context.Context, after uint64) (found listing, _ error) {
	entries, isWhole, err := store.ListUntil(ctx, t.Store, VersionsFolder, func(name string) bool {
		version, scheme, ok := parseManifestName(name)
		return ok && scheme == descending && version <= after
	})
	if err != nil {
		return listing{}, err
	}
	found.isWhole = isWhole
	for _, entry := range entries {
		found.hasHint = found.hasHint || entry.Name == hintName
		version, scheme, ok := parseManifestName(entry.Name)
		if !ok {
			continue
		}
		if found.latest != 0 && scheme != found.naming {
			return listing{}, errs.New(errs.Corrupt, "%s mixes two schemes of manifest names", t.Store.Location(VersionsFolder))
		}
		if version > found.latest {
			found.naming, found.latest, found.newestFile = scheme, version, entry
		}
		found.versions = append(found.versions, version)
	}
	if committer := t.env.Committer; committer != nil {
		if err := found.follow(ctx, committer); err != nil {
			return listing{}, err
		}
	}
	if found.latest == 0 {
		return listing{}, errs.New(errs.NotFound, "%w at %s", ErrNoTable, t.URI)
	}
	return found, nil
}

func (t *Table) hasHint(ctx context.Context, listed listing) bool {
	if listed.hasHint || listed.isWhole {
		return listed.hasHint
	}
	_, err := t.Store.Stat(ctx, HintPath)
	return err == nil
}
