package table

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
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

// marks lists an index's marks, in rising order.
func (t *Table) marks(ctx context.Context, name string) (numbers []uint64, _ error) {
	entries, err := t.Store.List(ctx, markFolder(name))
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
func (t *Table) putMark(ctx context.Context, name string, number uint64) error {
	// The name inside is for people who look.
	if err := t.Store.PutNew(ctx, markPath(name, number), []byte(name)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
