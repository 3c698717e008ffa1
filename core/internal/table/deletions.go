package table

import (
	"context"
	"fmt"
	"math/rand/v2"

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
	from, path, err := s.locate(entry.BaseId, DeletionsFolder, deletionName(fragment))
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
	return DeletionsFolder + "/" + deletionName(fragment)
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

// DeletionName returns the name of a fragment's deletion file, which it must have.
func DeletionName(fragment *pb.Fragment) (string, error) {
	if format := fragment.DeletionFile.Format; format != pb.DeletionFile_ARROW && format != pb.DeletionFile_ROARING {
		return "", errs.New(errs.Unsupported, "fragment %d has a deletion file of the unknown type %d", fragment.Id, format)
	}
	return deletionName(fragment), nil
}
