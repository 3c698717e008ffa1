package cleanup

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// The kinds of file, by stock Lance's names.
const (
	kindManifest    = "manifest"
	kindTemporary   = "temporary_manifest"
	kindData        = "data"
	kindTransaction = "transaction"
	kindIndex       = "index"
	kindDeletion    = "deletion"
)

const (
	dataSuffix = ".lance"
	// temporaryPrefix starts the name of a local file that is still being written.
	temporaryPrefix = ".tmp"
	uuidPattern     = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
)

// These are the names that Lance gives.
var (
	segmentName = regexp.MustCompile(`^` + uuidPattern + `$`)
	dataStem    = regexp.MustCompile(`^([01]{24}[0-9a-f]{26}|` + uuidPattern + `)$`)
	payloadName = regexp.MustCompile(`^` + uuidPattern + `\.blob$`)
	sidecarName = regexp.MustCompile(`^([01]{32}|[0-9a-f]{8})\.blob$`)
)

// candidate is a file to remove, unless a refresh finds that it is needed.
type candidate struct {
	// path is under the root of the line being cleaned.
	path, kind string
	size       int64
	// owner is the name that manifests know it by: its own, its index folder's or its data file's.
	owner string
}

// litter is files to remove, and the folders that may be empty after that, each before its parent.
type litter struct {
	files, folders []candidate
}

func (l *litter) add(more litter) {
	l.files, l.folders = append(l.files, more.files...), append(l.folders, more.folders...)
}

// mayGo says whether a file that was last written at some time can be removed, given who claims it.
func (s *survey) mayGo(by claim, modified time.Time) bool {
	return by == expired || by == unclaimed && s.policy.isAbandoned(modified) && !s.hasUnknownFields
}

// findLitter lists the folders that Lance owns. It enters none that a kept version needs.
func (s *survey) findLitter(ctx context.Context) (litter, error) {
	searches := []func(context.Context) (litter, error){s.searchData, s.searchIndices,
		func(ctx context.Context) (litter, error) { return s.searchBlobs(ctx, blobsFolder) },
		func(ctx context.Context) (litter, error) {
			return s.searchFlat(ctx, table.DeletionsFolder, kindDeletion, ".arrow", ".bin")
		},
		func(ctx context.Context) (litter, error) {
			return s.searchFlat(ctx, table.TransactionsFolder, kindTransaction, ".txn")
		},
	}
	found, err := gather(ctx, searches, len(searches), func(ctx context.Context, search func(context.Context) (litter, error)) (litter, error) {
		return search(ctx)
	})
	slices.SortFunc(found.files, func(a, b candidate) int { return strings.Compare(a.path, b.path) })
	return found, err
}

func gather[T any](ctx context.Context, items []T, workers int, search func(context.Context, T) (litter, error)) (all litter, _ error) {
	each := make([]litter, len(items))
	err := work.InParallel(ctx, len(items), workers, func(ctx context.Context, i int) (err error) {
		each[i], err = search(ctx, items[i])
		return err
	})
	for _, found := range each {
		all.add(found)
	}
	return all, err
}

func (s *survey) store() store.Store { return s.snapshot.Table.Store }

func (s *survey) searchFlat(ctx context.Context, folder, kind string, suffixes ...string) (litter, error) {
	entries, err := s.store().List(ctx, folder)
	return s.pick(folder, entries, kind, suffixes...), err
}

// pick chooses among the files directly in one of the table's folders.
func (s *survey) pick(folder string, entries []store.Info, kind string, suffixes ...string) (found litter) {
	for _, entry := range entries {
		file := folder + "/" + entry.Name
		isOurs := slices.Contains(suffixes, path.Ext(entry.Name)) || strings.HasPrefix(entry.Name, temporaryPrefix)
		if !entry.IsFolder && isOurs && s.mayGo(s.names.of(file), entry.Modified) {
			found.files = append(found.files, candidate{file, kind, entry.Size, file})
		}
	}
	return found
}

func (s *survey) searchData(ctx context.Context) (litter, error) {
	entries, err := s.store().List(ctx, table.DataFolder)
	if err != nil {
		return litter{}, err
	}
	written := map[string]time.Time{}
	for _, entry := range entries {
		written[entry.Name] = entry.Modified
	}
	found := s.pick(table.DataFolder, entries, kindData, dataSuffix)
	folders := slices.DeleteFunc(entries, func(entry store.Info) bool { return !entry.IsFolder })
	sidecars, err := gather(ctx, folders, readers(s.store()), func(ctx context.Context, folder store.Info) (litter, error) {
		return s.searchSidecars(ctx, folder, written[folder.Name+dataSuffix])
	})
	found.add(sidecars)
	return found, err
}

// searchSidecars takes a folder that may hold a data file's blobs, and the time of that file if it is there.
// They go together, so the youngest of them decides. But one that became a managed blob outlives its data file.
func (s *survey) searchSidecars(ctx context.Context, info store.Info, youngest time.Time) (found litter, _ error) {
	folder := table.DataFolder + "/" + info.Name
	owner := folder + dataSuffix
	by := s.names.of(owner)
	if by == kept || s.blobs.doubt != nil {
		return found, nil
	}
	entries, err := s.store().List(ctx, folder)
	if err != nil || holdsTable(entries) {
		return found, err
	}
	isOurs := by == expired || !youngest.IsZero() || dataStem.MatchString(info.Name)
	for _, entry := range entries {
		file := folder + "/" + entry.Name
		isSidecar := sidecarName.MatchString(entry.Name) || isOurs && (path.Ext(file) == blobSuffix || strings.HasPrefix(entry.Name, temporaryPrefix))
		if isSidecar && !entry.IsFolder {
			found.files, youngest = append(found.files, candidate{file, kindData, entry.Size, owner}), later(youngest, entry.Modified)
		}
	}
	if len(found.files) == 0 {
		youngest = later(youngest, info.Modified)
	}
	mayAllGo := s.mayGo(by, youngest) && (isOurs || len(found.files) > 0)
	found.files = slices.DeleteFunc(found.files, func(sidecar candidate) bool {
		own := s.names.of(sidecar.path)
		return own == kept || own == unclaimed && !mayAllGo
	})
	if mayAllGo || len(found.files) > 0 {
		found.folders = []candidate{{path: folder, owner: owner}}
	}
	return found, nil
}

// searchBlobs takes a folder of managed blobs. Unless a version has that feature, only names that Lance gives are ours.
func (s *survey) searchBlobs(ctx context.Context, folder string) (litter, error) {
	entries, err := s.store().List(ctx, folder)
	if err != nil || holdsTable(entries) || s.blobs.doubt != nil {
		return litter{}, err
	} else if !s.blobs.inUse {
		entries = slices.DeleteFunc(entries, func(entry store.Info) bool { return entry.IsFolder || !payloadName.MatchString(entry.Name) })
	}
	found := s.pick(folder, entries, kindData, blobSuffix)
	for _, entry := range entries {
		if entry.IsFolder {
			below, err := s.searchBlobs(ctx, folder+"/"+entry.Name)
			if found.add(below); err != nil {
				return litter{}, err
			}
		}
	}
	return found, nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (s *survey) searchIndices(ctx context.Context) (litter, error) {
	entries, err := s.store().List(ctx, table.IndicesFolder)
	if err != nil {
		return litter{}, err
	}
	return gather(ctx, entries, readers(s.store()), func(ctx context.Context, entry store.Info) (litter, error) {
		folder := table.IndicesFolder + "/" + entry.Name
		by := s.names.of(folder)
		if by == kept || !entry.IsFolder || !segmentName.MatchString(entry.Name) {
			return litter{}, nil
		}
		// A segment goes as a whole, so its youngest file decides.
		found, youngest, err := s.searchSegment(ctx, folder, folder)
		if len(found.files) == 0 {
			youngest = entry.Modified
		}
		if !s.mayGo(by, youngest) {
			return litter{}, err
		}
		return found, err
	})
}

func (s *survey) searchSegment(ctx context.Context, owner, folder string) (found litter, youngest time.Time, _ error) {
	entries, err := s.store().List(ctx, folder)
	if err != nil || holdsTable(entries) {
		return found, youngest, err
	}
	for _, entry := range entries {
		file := folder + "/" + entry.Name
		if !entry.IsFolder {
			found.files, youngest = append(found.files, candidate{file, kindIndex, entry.Size, owner}), later(youngest, entry.Modified)
			continue
		}
		below, written, err := s.searchSegment(ctx, owner, file)
		if err != nil {
			return found, youngest, err
		}
		found.add(below)
		youngest = later(youngest, written)
	}
	found.folders = append(found.folders, candidate{path: folder, owner: owner})
	return found, youngest, nil
}

// staleManifests lists the versions to remove, oldest first, and what failed commits have left beside them.
func (s *survey) staleManifests() (stale []candidate) {
	for _, each := range s.own {
		file := table.VersionsFolder + "/" + each.Name
		if each.claim == expired {
			stale = append(stale, candidate{file, kindManifest, each.Size, each.path})
		} else if each.claim == unclaimed && s.isLeftOver(each) {
			stale = append(stale, candidate{file, kindTemporary, each.Size, file})
		}
	}
	return append(stale, s.pick(table.VersionsFolder, s.strays, kindTemporary).files...)
}

// isNeeded says whether a refresh has found a use for a candidate.
func (s *survey) isNeeded(file candidate) bool {
	if file.kind == kindManifest {
		return s.known[file.owner].claim != expired
	}
	return s.claimOn(file) == kept || s.blobs.doubt != nil && path.Ext(file.path) == blobSuffix
}

func (s *survey) claimOn(file candidate) claim {
	return max(s.names.of(file.owner), s.names.of(file.path))
}
