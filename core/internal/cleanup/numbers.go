package cleanup

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/segseq"
)

// numbers follows the segments whose segment_seq rests on old versions. When stock Lance remaps a segment, only that
// commit's transaction says which segment it was before, until a commit of ours writes its number down.
type numbers struct {
	// born has the first version that names each segment.
	born map[string]uint64
	// heirs maps the unnumbered segments of kept versions to the numbered ones that they may descend from.
	heirs map[string][]string
	// latestHeirs is that for the latest version alone.
	latestHeirs map[string][]string
	// remaps has the versions that lead to each heir that has been followed. It is empty for a segment built anew.
	remaps map[string][]uint64
}

func newNumbers() numbers {
	return numbers{born: map[string]uint64{}, heirs: map[string][]string{}, remaps: map[string][]uint64{}}
}

func (n *numbers) note(version uint64, outline *table.Outline, by claim, isLatest bool) error {
	for _, segment := range outline.Segments {
		if id := table.SegmentID(segment.Id); n.born[id] == 0 || version < n.born[id] {
			n.born[id] = version
		}
	}
	if by != kept {
		return nil
	}
	var heirs map[string][]string
	ledger, err := segseq.Read(outline.Manifest)
	if err == nil {
		heirs = ledger.Unresolved(outline.Segments)
	}
	for heir, ancestors := range heirs {
		n.heirs[heir] = slices.Compact(slices.Sorted(slices.Values(append(n.heirs[heir], ancestors...))))
	}
	if !isLatest {
		return nil
	}
	// The repair of a damaged ledger starts from the older versions.
	n.latestHeirs = heirs
	return err
}

// holdRemaps holds the versions that a kept version's numbers rest on, and says whether any was not held before.
func (s *survey) holdRemaps(ctx context.Context) (more bool, err error) {
	for heir, ancestors := range s.numbers.heirs {
		if _, followed := s.numbers.remaps[heir]; followed {
			continue
		}
		if s.numbers.remaps[heir], err = s.follow(ctx, heir, ancestors); err != nil {
			return false, err
		}
		for _, version := range s.numbers.remaps[heir] {
			more, s.held[version] = more || !s.held[version], true
		}
	}
	return more, nil
}

// follow returns the versions whose remaps lead from one of the ancestors to a segment, if there are any.
func (s *survey) follow(ctx context.Context, segment string, ancestors []string) (versions []uint64, err error) {
	for !slices.Contains(ancestors, segment) {
		version := s.numbers.born[segment]
		if version == 0 || slices.Contains(versions, version) {
			return nil, nil
		}
		if segment, err = s.snapshot.RemappedFrom(ctx, version, segment); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		versions = append(versions, version)
	}
	return versions, nil
}

// heldForNumbers lists the selected versions that some heirs need.
func (s *survey) heldForNumbers(heirs map[string][]string) (versions []uint64) {
	for heir := range heirs {
		for _, version := range s.numbers.remaps[heir] {
			if remap := s.version(version); remap != nil && s.isSelected(remap) {
				versions = append(versions, version)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(versions)))
}
