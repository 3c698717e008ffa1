package cleanup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// manifest is one file in a versions folder.
type manifest struct {
	store.Info
	table.ManifestName
	// line is the branch that it is on, and path leads to it from the main table's root.
	line, path string

	// The rest is known once it has been read.
	claim     claim
	committed time.Time
}

func (m *manifest) isVersion() bool { return m.Version != 0 && !m.IsStaged }

func (m *manifest) moment() moment { return moment{m.Version, m.committed} }

// survey is what a table's manifests, tags and branches say. Each refresh adds to it, and what it has once
// found to be needed stays so.
type survey struct {
	snapshot *table.Snapshot
	main     *table.Table
	// line is the branch being cleaned, or empty.
	line    string
	options Options
	// ignored holds the paths of manifests that a dry run takes to be gone.
	ignored map[string]bool

	policy *policy
	refs   refs
	// own has the line's manifests as they were last listed, oldest first, and strays its folder's other files.
	own    []*manifest
	strays []store.Info
	latest *manifest
	// pinned has the versions that tags and branches keep, samples those that thinning does, and held those on which
	// segment numbers rest.
	pinned, samples, held map[uint64]bool
	// closed means that no more versions go, so that every manifest that is still there is kept.
	closed    bool
	refreshed time.Time

	absences absences

	names names
	known map[string]*manifest

	// mutex guards the rest while manifests are read.
	mutex sync.Mutex
	// baselines has an outline for each claim, whose fragments have all been noted with it.
	baselines [kept + 1]*table.Outline
	// borrowers has the lines that use files under a base path.
	borrowers map[string]bool
	// hasUnknownFields says that a kept fragment may name files in a way that we do not know.
	hasUnknownFields bool
	numbers          numbers
	blobs            managedBlobs
}

func newSurvey(snapshot *table.Snapshot, options Options, ignored map[string]bool) (*survey, error) {
	main, line, err := snapshot.Main()
	return &survey{
		snapshot: snapshot, main: main, line: line, options: options, ignored: ignored,
		pinned: map[uint64]bool{}, samples: map[uint64]bool{}, held: map[uint64]bool{},
		names: names{claims: map[string]claim{}}, known: map[string]*manifest{},
		borrowers: map[string]bool{}, numbers: newNumbers(),
		blobs: managedBlobs{unread: map[blobColumns][]blobFragment{}, passed: map[blobColumns]*roaring.Bitmap{}},
	}, err
}

// mostRefreshes bounds the tries while other cleanups remove each latest version before we have read it.
const mostRefreshes = 20

// refresh catches up with the table. It ends only once it has read the newest version that it listed, on every line:
// a later version names no older file that this one does not, a restore aside.
func (s *survey) refresh(ctx context.Context) error {
	for range mostRefreshes {
		s.refreshed = time.Now()
		whole, err := s.look(ctx)
		if err != nil {
			return err
		}
		if missedNone, err := s.absences.endLook(); err != nil {
			return err
		} else if whole && missedNone {
			return s.scanBlobs(ctx)
		}
	}
	return table.Retryable("the table's latest version was gone %d times in a row before it could be read", mostRefreshes)
}

func (s *survey) look(ctx context.Context) (whole bool, err error) {
	if s.refs, err = s.readRefs(ctx); err != nil {
		return false, err
	}
	for _, line := range s.refs.lines {
		if line == s.line {
			continue
		}
		listed, _, err := s.list(ctx, line)
		if err == nil {
			err = s.readAll(ctx, listed)
		}
		if last := newest(listed); err != nil || last != nil && last.claim != kept {
			return false, err
		}
		s.noteMissingVersions(line, listed)
	}
	// A branch may borrow nothing but blobs.
	if err := s.scanBlobs(ctx); err != nil {
		return false, err
	}
	if err := s.listOwn(ctx); err != nil {
		return false, err
	}
	s.noteMissingVersions(s.line, s.own)
	s.holdRefs()
	for {
		if err := s.readAll(ctx, s.own); err != nil || s.latest.claim != kept {
			return false, err
		}
		if s.holdSamples() {
			continue
		}
		if more, err := s.holdRemaps(ctx); !more || err != nil {
			return true, err
		}
	}
}

func (s *survey) listOwn(ctx context.Context) (err error) {
	// A listing that runs beside a commit and a cleanup can miss both the old latest version and the new one.
	for range mostRefreshes {
		if s.own, s.strays, err = s.list(ctx, s.line); err != nil {
			return err
		}
		if s.latest = newest(s.own); s.latest != nil && s.latest.Version >= s.snapshot.Version() {
			break
		}
	}
	if s.latest == nil || s.latest.Version < s.snapshot.Version() {
		return errs.New(errs.Conflict, "the table at %s was at version %d, but has since been removed or replaced",
			s.snapshot.Table.URI, s.snapshot.Version())
	}
	if s.policy == nil {
		var versions []uint64
		for _, each := range s.own {
			if each.isVersion() {
				versions = append(versions, each.Version)
			}
		}
		anchor, err := s.thinningAnchor(ctx)
		if err != nil {
			return err
		}
		s.policy = newPolicy(s.options, versions, anchor)
	}
	return nil
}

// list returns a line's manifests, oldest first, and the other files beside them.
func (s *survey) list(ctx context.Context, line string) (manifests []*manifest, strays []store.Info, _ error) {
	folder := s.refs.versionsFolder(line)
	entries, err := s.listReachable(ctx, folder)
	for _, entry := range entries {
		file := folder + "/" + entry.Name
		name, isManifest := table.ParseManifestName(entry.Name)
		if entry.IsFolder || s.ignored[file] {
			continue
		} else if !isManifest {
			strays = append(strays, entry)
			continue
		}
		// A name can come back with other contents, as when a branch is removed and made again.
		if known := s.known[file]; known == nil || known.Size != entry.Size || !known.Modified.Equal(entry.Modified) {
			s.known[file] = &manifest{Info: entry, ManifestName: name, line: line, path: file}
		}
		manifests = append(manifests, s.known[file])
	}
	slices.SortFunc(manifests, func(a, b *manifest) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Name, b.Name))
	})
	return manifests, strays, err
}

func newest(manifests []*manifest) *manifest {
	for _, each := range slices.Backward(manifests) {
		if each.isVersion() {
			return each
		}
	}
	return nil
}

// tags returns those on the line being cleaned.
func (s *survey) tags() []ref {
	return slices.DeleteFunc(slices.Clone(s.refs.tags), func(tag ref) bool { return tag.line != s.line })
}

func (s *survey) holdRefs() {
	for _, tag := range s.tags() {
		s.pinned[tag.version] = true
	}
	for _, branch := range s.refs.descendants(s.line) {
		if s.borrowers[branch.name] {
			s.pinned[branch.version] = true
		}
	}
}

// holdSamples keeps a version for each interval of the thinning, and says whether any was not kept before.
// One that a tag or a branch keeps does not count for its interval.
func (s *survey) holdSamples() (more bool) {
	var selected []moment
	for _, m := range s.own {
		if m.claim != unclaimed && s.isOld(m) && !s.pinned[m.Version] {
			selected = append(selected, m.moment())
		}
	}
	for _, version := range s.policy.samples(selected) {
		more, s.samples[version] = more || !s.samples[version], true
	}
	return more
}

func (s *survey) isOld(m *manifest) bool {
	return m.line == s.line && m.isVersion() && m.Version < s.snapshot.Version() && s.policy.selects(m.moment())
}

// isSelected says whether the options would remove a manifest that has been read, if nothing held it.
func (s *survey) isSelected(m *manifest) bool { return s.isOld(m) && !s.samples[m.Version] }

// due returns the claim that a manifest's files should have, once its time is known.
func (s *survey) due(m *manifest) claim {
	if s.isSelected(m) && !s.pinned[m.Version] && !s.held[m.Version] && !s.closed {
		return expired
	}
	return kept
}

// isLeftOver says whether a manifest was staged long ago, for a version that the table has since passed.
func (s *survey) isLeftOver(m *manifest) bool {
	return m.line == s.line && m.IsStaged && m.Version != 0 && m.Version <= s.latest.Version && s.policy.isAbandoned(m.Modified) && !s.closed
}

// version returns one of the line's versions that has been read, or nil.
func (s *survey) version(number uint64) *manifest {
	if found := findVersion(s.own, number); found != nil && found.claim != unclaimed {
		return found
	}
	return nil
}

// findVersion takes manifests in the order of list, and may return nil.
func findVersion(manifests []*manifest, number uint64) *manifest {
	at, _ := slices.BinarySearchFunc(manifests, number, func(m *manifest, number uint64) int { return cmp.Compare(m.Version, number) })
	if at < len(manifests) && manifests[at].Version == number && manifests[at].isVersion() {
		return manifests[at]
	}
	return nil
}

// checkTags refuses a cleanup that selects a tagged version.
func (s *survey) checkTags() error {
	versions, tags := map[uint64]bool{}, map[string]uint64{}
	for _, tag := range s.tags() {
		if tagged := s.version(tag.version); tagged != nil && s.isSelected(tagged) {
			versions[tag.version], tags[tag.name] = true, tag.version
		}
	}
	if len(tags) == 0 || !valueOr(s.options.ErrorIfTaggedOldVersions, true) {
		return nil
	}
	// The first words are stock Lance's, which its users look for.
	return errs.New(errs.Refused, "%d tagged version(s) have been marked for cleanup: delete the tags %q, "+
		"or set error_if_tagged_old_versions to false to clean around them", len(versions), slices.Sorted(maps.Keys(tags)))
}

// referencedBranches lists those that start from a selected version, or from one that is gone.
func (s *survey) referencedBranches() []Branch {
	found := []Branch{}
	for _, branch := range s.refs.descendants(s.line) {
		if start := s.version(branch.version); start == nil || s.policy.selects(start.moment()) {
			found = append(found, Branch{branch.name, branch.version, valueOr(s.options.CleanReferencedBranches, false)})
		}
	}
	return found
}
