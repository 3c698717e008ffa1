package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// firstOperationField is where the field numbers of a transaction's operations start.
const firstOperationField = 100

// checkFollowable refuses the operations that no change can be rebased over.
func checkFollowable(version uint64, transaction *pb.Transaction) error {
	switch transaction.Operation.(type) {
	case *pb.Transaction_Overwrite:
		return incompatible("version %d overwrote the table", version)
	case *pb.Transaction_Restore:
		return incompatible("version %d restored an older version", version)
	case nil:
		for rest := transaction.ProtoReflect().GetUnknown(); len(rest) > 0; {
			number, _, size := protowire.ConsumeField(rest)
			if size < 0 {
				break
			} else if number >= firstOperationField {
				return incompatible("version %d was made by an unknown operation, number %d", version, number)
			}
			rest = rest[size:]
		}
		return incompatible("version %d was made by an unknown operation", version)
	}
	return nil
}

// Conflicts start with stock Lance's words, which its users' retry loops look for.

func incompatible(format string, args ...any) error {
	return errs.New(errs.Conflict, "Incompatible transaction: "+format, args...)
}

// ErrRetryable marks a conflict that planning again would resolve.
var ErrRetryable = errors.New("plan again")

// Retryable formats such a conflict.
func Retryable(format string, args ...any) error {
	return errs.New(errs.Conflict, "Retryable commit conflict: %w; %w", fmt.Errorf(format, args...), ErrRetryable)
}

// Overtaken turns the error for a missing file into a conflict if the table has moved on from this version and no
// longer needs the file, which a cleanup may then remove at any time. It returns any other error as it is.
func (s *Snapshot) Overtaken(ctx context.Context, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	latest, latestErr := s.Table.Latest(ctx)
	if latestErr != nil || latest.Version() == s.Version() || latest.hasFileNamedIn(err.Error()) {
		return err
	}
	return Retryable("files of version %d are gone, as after a cleanup, and the table is at version %d", s.Version(), latest.Version())
}

// hasFileNamedIn takes the error of any store, each of which names the file in its own way.
func (s *Snapshot) hasFileNamedIn(message string) bool {
	return slices.ContainsFunc(s.Manifest.Fragments, func(fragment *pb.Fragment) bool {
		return fragment.DeletionFile != nil && strings.Contains(message, deletionName(fragment)) ||
			slices.ContainsFunc(fragment.Files, func(data *pb.DataFile) bool {
				return strings.Contains(message, strings.TrimSuffix(data.Path, ".lance"))
			})
	}) || slices.ContainsFunc(s.Indexes.GetSegments(), func(segment *pb.IndexMetadata) bool { return strings.Contains(message, SegmentID(segment.Id)) })
}
