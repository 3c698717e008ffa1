package cleanup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// manifestBytes bounds the manifests that are being read at once, unless one alone is larger.
const manifestBytes = 64 << 20

func readers(from store.Store) int {
	if store.IsRemote(from) {
		return work.SmallReads
	}
	return runtime.GOMAXPROCS(0)
}

// readAll notes the files of each manifest that has not been read, or whose files must now be kept.
func (s *survey) readAll(ctx context.Context, manifests []*manifest) error {
	manifests = slices.DeleteFunc(slices.Clone(manifests), func(m *manifest) bool {
		return m.claim == kept || m.claim == expired && s.due(m) == expired || s.isLeftOver(m)
	})
	// Each line starts afresh, so that what it borrows is seen in its own manifests.
	s.baselines = [kept + 1]*table.Outline{}
	room := semaphore.NewWeighted(manifestBytes)
	return work.InParallel(ctx, len(manifests), readers(s.main.Store), func(ctx context.Context, i int) error {
		size := min(max(manifests[i].Size, 0), manifestBytes)
		if err := room.Acquire(ctx, size); err != nil {
			return err
		}
		defer room.Release(size)
		return s.read(ctx, manifests[i])
	})
}

func (s *survey) read(ctx context.Context, m *manifest) error {
	data, err := s.main.Store.ReadAll(ctx, m.path)
	if errors.Is(err, fs.ErrNotExist) {
		s.noteUnreadable(m.path)
		return nil
	} else if err != nil {
		return err
	}
	outline, err := table.ParseOutline(data)
	if err == nil && m.Version != 0 && outline.Manifest.Version != m.Version {
		err = errs.New(errs.Corrupt, "it holds version %d, not %d", outline.Manifest.Version, m.Version)
	}
	if err == nil {
		m.committed = commitTime(outline.Manifest)
		err = s.note(m, outline, s.due(m))
	}
	// One that was never written in full cannot have become a version.
	if err == nil || m.IsStaged && errs.KindOf(err) == errs.Corrupt {
		return nil
	}
	return fmt.Errorf("cannot use the manifest %s: %w", s.main.Store.Location(m.path), err)
}

func commitTime(of *pb.Manifest) time.Time {
	return time.Unix(of.CommittedAt.GetSeconds(), int64(of.CommittedAt.GetNanos()))
}

func (s *survey) note(m *manifest, outline *table.Outline, by claim) error {
	s.mutex.Lock()
	baseline := s.baselines[by]
	s.mutex.Unlock()
	var borrows, hasUnknownFields bool
	err := outline.FragmentsBeyond(baseline, func(fragment *pb.Fragment) error {
		borrowed, err := s.names.noteFragment(fragment, by)
		borrows, hasUnknownFields = borrows || borrowed, hasUnknownFields || len(fragment.ProtoReflect().GetUnknown()) > 0
		return err
	})
	if err == nil {
		err = s.noteBlobColumns(m, outline, baseline, by)
	}
	if err != nil {
		return err
	}
	for _, segment := range outline.Segments {
		s.names.note(table.IndicesFolder, table.SegmentID(segment.Id), segment.BaseId, by)
		borrows = borrows || segment.BaseId != nil
	}
	if name := outline.Manifest.TransactionFile; name != "" && m.line == s.line {
		s.names.note(table.TransactionsFolder, name, nil, by)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if m.line == s.line && m.isVersion() {
		if err := s.numbers.note(m.Version, outline, by, m == s.latest); err != nil {
			return err
		}
	}
	m.claim, s.baselines[by] = by, outline
	s.borrowers[m.line] = s.borrowers[m.line] || borrows
	s.hasUnknownFields = s.hasUnknownFields || hasUnknownFields && by == kept
	return nil
}
