package store

import "context"

// BatchDeleter is a store that may be able to remove many files in one request.
type BatchDeleter interface {
	// MostDeletes is how many files DeleteBatch takes. If it is 1, DeleteBatch must not be called.
	MostDeletes() int
	// DeleteBatch removes files, and returns those that the store turned down. After an error, any of them may be left.
	DeleteBatch(ctx context.Context, paths []string) (left []string, err error)
}
