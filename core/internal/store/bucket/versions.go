package bucket

import (
	"context"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// VersionClient is a Client with a table of versions. Each row has the key of a Lance table's root, and that of a manifest.
type VersionClient interface {
	// FindVersion returns zero if there is no such row. It takes zero for the latest.
	FindVersion(ctx context.Context, root string, version uint64) (uint64, string, error)
	PutVersion(ctx context.Context, root string, version uint64, key string, size int64, onlyIfAbsent bool) error
}

var _ store.VersionLog = (*Store)(nil)

// FindVersion implements store.VersionLog.
func (b *Store) FindVersion(ctx context.Context, version uint64) (found uint64, key string, err error) {
	err = b.do(ctx, request{action: "asking DynamoDB for a version of", send: func(ctx context.Context, client Client) (err error) {
		found, key, err = client.(VersionClient).FindVersion(ctx, b.Address.Path, version)
		return err
	}})
	if err != nil || found == 0 {
		return 0, "", err
	}
	path, isInside := strings.CutPrefix(key, strings.TrimPrefix(b.Address.Path+"/", "/"))
	if !isInside {
		return 0, "", errs.New(errs.Corrupt, "DynamoDB gives version %d of %s a manifest outside the table", found, b.Address)
	}
	return found, path, nil
}

// PutVersion implements store.VersionLog.
func (b *Store) PutVersion(ctx context.Context, version uint64, path string, size int64, isNew bool) error {
	key, err := b.key(path)
	if err != nil {
		return err
	}
	return b.do(ctx, request{action: "telling DynamoDB of a version of", finish: true, send: func(ctx context.Context, client Client) error {
		return client.(VersionClient).PutVersion(ctx, b.Address.Path, version, key, size, isNew)
	}})
}
