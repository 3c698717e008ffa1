package bucket

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/store"
)

// BatchClient is a Client whose server removes many keys in one request.
type BatchClient interface {
	// DeleteBatch returns the keys that the server turned down.
	DeleteBatch(ctx context.Context, keys []string) (left []string, err error)
}

var _ store.BatchDeleter = (*Store)(nil)

// MostDeletes implements store.BatchDeleter.
func (b *Store) MostDeletes() int {
	if b.Address.Scheme == "s3" {
		return 1000
	}
	return 1
}

// DeleteBatch implements store.BatchDeleter.
func (b *Store) DeleteBatch(ctx context.Context, paths []string) (left []string, err error) {
	keys, pathOf := make([]string, len(paths)), map[string]string{}
	for i, path := range paths {
		if keys[i], err = b.key(path); err != nil {
			return nil, err
		}
		pathOf[keys[i]] = path
	}
	err = b.do(ctx, request{action: "removing files under", finish: true, send: func(ctx context.Context, client Client) (err error) {
		left, err = client.(BatchClient).DeleteBatch(ctx, keys)
		return err
	}})
	for i, key := range left {
		if left[i] = pathOf[key]; left[i] == "" {
			return paths, err
		}
	}
	return left, err
}
