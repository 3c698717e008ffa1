package table

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Deletions loads the offsets of the deleted rows of a fragment that has the given rows. It may return nil for none.
func (s *Snapshot) Deletions(ctx context.Context, fragment *pb.Fragment, rows uint64) (*roaring.Bitmap, error) {
	entry := fragment.DeletionFile
	if entry == nil {
		return nil, nil
	}
	if entry.Inline != nil {
		return decodeDeletions(decodeBitmap, entry.Inline, entry, rows, fmt.Sprintf("the inline deletion vector of fragment %d", fragment.Id))
	}
	decode := decodeArrowOffsets
	if entry.Format == pb.DeletionFile_ROARING {
		decode = decodeBitmap
	} else if entry.Format != pb.DeletionFile_ARROW {
		return nil, errs.New(errs.Unsupported, "fragment %d has a deletion file of the unknown type %d", fragment.Id, entry.Format)
	}
	from, path, err := s.locate(entry.BaseId, deletionsFolder, deletionName(fragment))
	if err != nil {
		return nil, err
	}
	data, err := from.ReadAll(ctx, path)
	if err != nil {
		return nil, err
	}
	return decodeDeletions(decode, data, entry, rows, "the deletion file "+from.Location(path))
}

func decodeDeletions(decode func([]byte, uint64) (*roaring.Bitmap, error), data []byte, entry *pb.DeletionFile, rows uint64, name string) (*roaring.Bitmap, error) {
	deleted, err := decode(data, rows)
	if err == nil && entry.DeletedRows != 0 && deleted.GetCardinality() != entry.DeletedRows {
		err = fmt.Errorf("it holds %d rows, but the manifest says %d", deleted.GetCardinality(), entry.DeletedRows)
	}
	if err != nil {
		return nil, errs.New(errs.Corrupt, "%s is corrupt: %w", name, err)
	}
	return deleted, nil
}

func deletionName(fragment *pb.Fragment) string {
	entry, suffix := fragment.DeletionFile, "arrow"
	if entry.Format == pb.DeletionFile_ROARING {
		suffix = "bin"
	}
	return fmt.Sprintf("%d-%d-%d.%s", fragment.Id, entry.ReadVersion, entry.Id, suffix)
}

// DeletionPath returns the path, under the table's root, of a fragment's deletion file that has no base.
func DeletionPath(fragment *pb.Fragment) string {
	return deletionsFolder + "/" + deletionName(fragment)
}

// NewDeletions records some deleted rows for the version after this one. Unless the table's config lets the entry
// hold them itself, it also returns what its file is yet to hold.
func (s *Snapshot) NewDeletions(deleted *roaring.Bitmap) (entry *pb.DeletionFile, contents []byte, _ error) {
	entry = &pb.DeletionFile{Format: pb.DeletionFile_ROARING, ReadVersion: s.Version(), Id: rand.Uint64(), DeletedRows: deleted.GetCardinality()}
	budget, err := s.ConfigBytes("lance.deletions.inline_max_bytes", 0)
	if contents = EncodeBitmap(deleted); uint64(len(contents)) <= budget {
		entry.Inline, contents = contents, nil
	}
	return entry, contents, err
}

// decodeBitmap reads a Roaring bitmap whose values must be below limit.
func decodeBitmap(data []byte, limit uint64) (*roaring.Bitmap, error) {
	values, rest, err := cutBitmap(data, limit)
	if err == nil && len(rest) > 0 {
		return nil, errors.New("bytes follow the bitmap")
	}
	return values, err
}

// cutBitmap is decodeBitmap for the start of data.
func cutBitmap(data []byte, limit uint64) (_ *roaring.Bitmap, rest []byte, err error) {
	defer recoverParser(&err)
	stored := roaring.New()
	size, err := stored.FromBuffer(data)
	if err != nil {
		return nil, nil, err
	}
	// The library trusts the stored order, and its own validation turns down harmless run containers.
	checked, batch, least := roaring.New(), make([]uint32, 1024), uint64(0)
	for values := stored.ManyIterator(); ; {
		count := values.NextMany(batch)
		if count == 0 {
			return checked, data[size:], nil
		}
		for _, value := range batch[:count] {
			if uint64(value) < least || uint64(value) >= limit {
				return nil, nil, fmt.Errorf("the value %d is out of order or not below %d", value, limit)
			}
			least = uint64(value) + 1
		}
		checked.AddMany(batch[:count])
	}
}

// recoverParser turns the panic of a library that met bad bytes into an error.
func recoverParser(err *error) {
	switch cause := recover().(type) {
	case nil:
		// Arrow's reader recovers some itself.
		if *err != nil && strings.Contains((*err).Error(), "runtime error") {
			*err = errMalformed
		}
	case oversized:
		*err = cause
	default:
		*err = errMalformed
	}
}

var errMalformed = errors.New("an offset, length or type in it is not valid")
