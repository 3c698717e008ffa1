package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	localDeletes = 8
	// mostFailures is how many deletes in a row may fail before the storage is taken to be down.
	mostFailures = 256
)

// remover deletes files at the pace that the options allow, and counts them.
type remover struct {
	options Options

	mutex sync.Mutex
	stats Stats
	// next is when the rate limit lets another delete start.
	next         time.Time
	firstFailure error
	failuresRun  int
}

func (s *Stats) count(file candidate) {
	s.BytesRemoved += file.size
	switch file.kind {
	case kindManifest:
		s.OldVersions++
	case kindData:
		s.DataFilesRemoved++
	case kindTransaction:
		s.TransactionFilesRemoved++
	case kindIndex:
		s.IndexFilesRemoved++
	case kindDeletion:
		s.DeletionFilesRemoved++
	}
}

// batchSize is how many files go in one request. A store counts each of them against its own rate limit.
func (r *remover) batchSize(from store.Store) int {
	if batcher, ok := from.(store.BatchDeleter); ok && r.options.DeleteRateLimit == nil {
		return batcher.MostDeletes()
	}
	return 1
}

func (r *remover) workers(from store.Store) int {
	fallback := int64(localDeletes)
	if store.IsRemote(from) {
		fallback = store.RemoteRequests
	}
	return int(min(valueOr(r.options.DeleteConcurrency, fallback), store.RemoteRequests))
}

// roundSize is about as many files as can be removed in a second or so.
func (r *remover) roundSize(from store.Store) int {
	return int(min(valueOr(r.options.DeleteRateLimit, 1<<20), int64(max(1024, 8*r.batchSize(from)))))
}

// remove fails only if ctx ends or the storage seems to be down.
func (r *remover) remove(ctx context.Context, from store.Store, files []candidate) (err error) {
	if size := r.batchSize(from); size > 1 && len(files) > 1 {
		if files, err = r.removeBatches(ctx, from, slices.Collect(slices.Chunk(files, size))); err != nil {
			return err
		}
	}
	return work.InParallel(ctx, len(files), r.workers(from), func(ctx context.Context, i int) error {
		if err := r.awaitTurn(ctx); err != nil {
			return err
		}
		return r.record(files[i], from.Delete(ctx, files[i].path))
	})
}

// removeBatches returns the files to try one by one, since not every server that speaks S3 takes batches.
func (r *remover) removeBatches(ctx context.Context, from store.Store, batches [][]candidate) ([]candidate, error) {
	err := work.InParallel(ctx, len(batches), r.workers(from), func(ctx context.Context, i int) error {
		paths := make([]string, len(batches[i]))
		for j, file := range batches[i] {
			paths[j] = file.path
		}
		left, err := from.(store.BatchDeleter).DeleteBatch(ctx, paths)
		if err != nil {
			return ctx.Err()
		}
		var again []candidate
		for _, file := range batches[i] {
			if slices.Contains(left, file.path) {
				again = append(again, file)
			} else {
				_ = r.record(file, nil)
			}
		}
		batches[i] = again
		return nil
	})
	return slices.Concat(batches...), err
}

func (r *remover) awaitTurn(ctx context.Context) error {
	if r.options.DeleteRateLimit == nil {
		return nil
	}
	r.mutex.Lock()
	turn := later(r.next, time.Now())
	r.next = turn.Add(time.Second / time.Duration(*r.options.DeleteRateLimit))
	r.mutex.Unlock()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(turn)):
		return nil
	}
}

func (r *remover) record(file candidate, failure error) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if failure == nil {
		r.stats.count(file)
		r.failuresRun = 0
		return nil
	}
	r.stats.FailedDeletes++
	r.firstFailure = cmp.Or(r.firstFailure, failure)
	if r.failuresRun++; r.failuresRun >= mostFailures {
		return fmt.Errorf("%d deletes in a row failed, the last with: %w", mostFailures, failure)
	}
	return nil
}
