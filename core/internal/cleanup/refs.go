package cleanup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// ref is a tag or a branch: a name for one version of one line.
type ref struct {
	name string
	// line is the branch that the version is on, or empty for the main table.
	line    string
	version uint64
}

// refs are those of a main table.
type refs struct {
	tags, branches []ref
	// lines names the main table, and every branch that has a folder or a ref.
	lines []string
	// folders has the path under tree/ of each branch that has a folder. Some stores get its name escaped.
	folders map[string]string
}

// folder returns a line's root, under that of the main table.
func (r refs) folder(line string) string {
	if line == "" {
		return ""
	}
	return path.Join(table.BranchesFolder, cmp.Or(r.folders[line], line))
}

func (r refs) versionsFolder(line string) string {
	return path.Join(r.folder(line), table.VersionsFolder)
}

func (s *survey) readRefs(ctx context.Context) (found refs, err error) {
	if found.tags, err = s.readRefFolder(ctx, "_refs/tags"); err != nil {
		return found, err
	}
	if found.branches, err = s.readRefFolder(ctx, "_refs/branches"); err != nil {
		return found, err
	}
	// A branch has its folder before it has its ref.
	folders, err := s.branchFolders(ctx, "")
	if err != nil {
		return found, err
	}
	found.folders = map[string]string{}
	for _, folder := range folders {
		line := unescaped(folder)
		if line != folder && slices.Contains(folders, line) {
			line = folder
		}
		found.lines, found.folders[line] = append(found.lines, line), folder
	}
	for _, branch := range found.branches {
		found.lines = append(found.lines, branch.name)
	}
	found.lines = slices.Compact(slices.Sorted(slices.Values(append(found.lines, ""))))
	return found, nil
}

func (s *survey) readRefFolder(ctx context.Context, folder string) ([]ref, error) {
	entries, err := s.listReachable(ctx, folder)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry store.Info) bool { return entry.IsFolder || path.Ext(entry.Name) != ".json" })
	found := make([]ref, len(entries))
	err = work.InParallel(ctx, len(entries), work.SmallReads, func(ctx context.Context, i int) error {
		file := folder + "/" + entries[i].Name
		data, err := s.main.Store.ReadAll(ctx, file)
		if errors.Is(err, fs.ErrNotExist) {
			s.noteUnreadable(file)
			return nil
		} else if err != nil {
			return err
		}
		if found[i] = parseRef(entries[i].Name, data); found[i].version == 0 {
			return errs.New(errs.Corrupt, "%s is corrupt: it names no version", s.main.Store.Location(file))
		}
		return nil
	})
	slices.SortFunc(found, func(a, b ref) int { return strings.Compare(a.name, b.name) })
	return slices.DeleteFunc(found, func(each ref) bool { return each.version == 0 }), err
}

// parseRef returns no version for a file that it cannot read.
func parseRef(fileName string, data []byte) ref {
	// A tag has the first two, and a branch the others.
	var stored struct {
		Branch        string `json:"branch"`
		Version       uint64 `json:"version"`
		ParentBranch  string `json:"parentBranch"`
		ParentVersion uint64 `json:"parentVersion"`
	}
	if json.Unmarshal(data, &stored) != nil {
		return ref{}
	}
	parsed := ref{unescaped(strings.TrimSuffix(fileName, ".json")), stored.Branch, stored.Version}
	if parsed.version == 0 {
		parsed.line, parsed.version = stored.ParentBranch, stored.ParentVersion
	}
	if parsed.line == "main" {
		parsed.line = ""
	}
	return parsed
}

var tableFolders = []string{table.VersionsFolder, table.TransactionsFolder, table.DeletionsFolder, table.IndicesFolder, table.DataFolder, blobsFolder}

// branchFolders finds the branches whose names start with a prefix. A name may hold slashes.
func (s *survey) branchFolders(ctx context.Context, prefix string) (names []string, _ error) {
	folder := path.Join(table.BranchesFolder, prefix)
	entries, err := s.listReachable(ctx, folder)
	if err != nil {
		return nil, err
	}
	isBranch := prefix != "" && holdsTable(entries)
	if isBranch {
		names = append(names, prefix)
	}
	for _, entry := range entries {
		if isBranch && slices.Contains(tableFolders, entry.Name) {
			continue
		}
		var below []string
		isFolder, err := s.isFolder(ctx, folder, entry)
		if isFolder {
			below, err = s.branchFolders(ctx, path.Join(prefix, entry.Name))
		}
		if err != nil {
			return nil, err
		}
		names = append(names, below...)
	}
	return names, nil
}

func holdsTable(entries []store.Info) bool {
	return slices.ContainsFunc(entries, func(entry store.Info) bool { return entry.Name == table.VersionsFolder })
}

// descendants returns the branches that descend from a line, each with the version of that line that it starts from.
// A branch comes before its parent.
func (r refs) descendants(line string) []ref {
	var found []ref
	for _, branch := range r.branches {
		if branch.line == line {
			found = append(found, branch)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, branch := range r.branches {
			isNew := branch.name != line && !slices.ContainsFunc(found, func(each ref) bool { return each.name == branch.name })
			if branch.line == found[i].name && isNew {
				found = append(found, ref{branch.name, line, found[i].version})
			}
		}
	}
	slices.Reverse(found)
	return found
}
