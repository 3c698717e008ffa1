package segseq

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// A mark is a file whose name says that an index has used the numbers up to it. Marks are outside the chain
// of versions, so no restore or cleanup takes one back. The folder's name carries their format.
const marksFolder = "_lancecompact/segment_seq/v1"

// markFolder hashes the name, which is a user's text of any length.
func markFolder(name string) string {
	return fmt.Sprintf("%s/%x", marksFolder, sha256.Sum256([]byte(name)))
}

func markPath(name string, number uint64) string {
	return fmt.Sprintf("%s/%020d", markFolder(name), number)
}

// listMarks returns an index's marks, in rising order.
func listMarks(ctx context.Context, from store.Store, name string) (numbers []uint64, _ error) {
	entries, err := from.List(ctx, markFolder(name))
	for _, entry := range entries {
		if number, err := strconv.ParseUint(entry.Name, 10, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func highest(numbers []uint64) uint64 {
	if len(numbers) == 0 {
		return 0
	}
	return numbers[len(numbers)-1]
}

// putMark need not be the first to write a mark: of two writers who chose one number, only one gets the version.
func putMark(ctx context.Context, to store.Store, name string, number uint64) error {
	// The name inside is for people who look.
	if err := to.PutNew(ctx, markPath(name, number), []byte(name)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// RaiseToMarks raises the highest number of each index that has one of some segments to its highest mark.
func (l *Ledger) RaiseToMarks(ctx context.Context, from store.Store, segments []*pb.IndexMetadata) error {
	seen := map[string]bool{}
	for _, segment := range segments {
		if seen[segment.Name] {
			continue
		}
		seen[segment.Name] = true
		marks, err := listMarks(ctx, from, segment.Name)
		if err != nil {
			return err
		}
		if len(marks) > 0 {
			entry := l.entry(segment.Name)
			entry.Max = max(entry.Max, min(highest(marks), maxSegmentSeq))
		}
	}
	return nil
}
