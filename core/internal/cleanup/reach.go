package cleanup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// absences are the tags, branches and manifests that one look at a table knew of, and then did not find.
// Someone may just have removed such a thing. If the next look misses it too, it is out of reach, and so is
// the knowledge of which files it needs.
type absences struct {
	mutex        sync.Mutex
	now, earlier map[string]bool
}

func (a *absences) note(what string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.now == nil {
		a.now = map[string]bool{}
	}
	a.now[what] = true
}

// endLook says whether the look missed nothing, and fails if it missed something for the second time.
func (a *absences) endLook() (none bool, _ error) {
	for _, what := range slices.Sorted(maps.Keys(a.now)) {
		if a.earlier[what] {
			return false, errs.New(errs.IO, "the cleanup cannot tell which files are needed, since %s", what)
		}
	}
	a.now, a.earlier = nil, a.now
	return len(a.earlier) == 0, nil
}

// listReachable lists a folder of the main table. A local store lists as empty one that a broken link leads to,
// such as a link to a disk that is not mounted, so the folders above an empty one are looked at too.
func (s *survey) listReachable(ctx context.Context, folder string) ([]store.Info, error) {
	entries, err := s.main.Store.List(ctx, folder)
	if err != nil || len(entries) > 0 || folder == "" || store.IsRemote(s.main.Store) {
		return entries, err
	}
	parent, name := path.Split(folder)
	siblings, err := s.listReachable(ctx, path.Clean("/" + parent)[1:])
	at := slices.IndexFunc(siblings, func(entry store.Info) bool { return entry.Name == name })
	if err != nil || at < 0 {
		return nil, err
	}
	_, err = s.isFolder(ctx, parent, siblings[at])
	return nil, err
}

// isFolder follows a link, which a listing shows as a file.
func (s *survey) isFolder(ctx context.Context, parent string, entry store.Info) (bool, error) {
	if entry.IsFolder || store.IsRemote(s.main.Store) {
		return entry.IsFolder, nil
	}
	file := path.Join(parent, entry.Name)
	target, err := s.main.Store.Stat(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		s.noteUnreadable(file)
		return false, nil
	}
	return target.IsFolder, err
}

func (s *survey) noteUnreadable(file string) {
	s.absences.note(s.main.Store.Location(file) + " is listed but cannot be opened: restore it, or delete it")
}

// noteMissingVersions looks among all the manifests of a line for those that the refs promise.
// A branch without a ref is being made or has been deleted, and its tags may outlive it.
func (s *survey) noteMissingVersions(line string, manifests []*manifest) {
	if line != "" && !slices.ContainsFunc(s.refs.branches, func(branch ref) bool { return branch.name == line }) {
		return
	}
	where := s.main.Store.Location(s.refs.versionsFolder(line))
	if newest(manifests) == nil && line == "" {
		s.absences.note(fmt.Sprintf("the main table has no version in %s: restore that folder", where))
	} else if newest(manifests) == nil {
		s.absences.note(fmt.Sprintf("the branch %q has no version in %s: restore that folder, or delete the branch", line, where))
	}
	for _, tag := range s.refs.tags {
		if tag.line == line && findVersion(manifests, tag.version) == nil {
			s.absences.note(fmt.Sprintf("the tag %q names version %d, which is not in %s: restore its manifest, or delete the tag",
				tag.name, tag.version, where))
		}
	}
}
