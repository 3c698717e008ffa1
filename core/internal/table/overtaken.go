package table

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/pb"
)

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
