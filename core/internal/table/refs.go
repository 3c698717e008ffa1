package table

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Main returns the table that holds the tags and branches, and the snapshot's branch in it, which is empty for its own line.
func (s *Snapshot) Main() (main *Table, branch string, err error) {
	branch = s.Manifest.GetBranch()
	root, isBranch := strings.CutSuffix(s.Table.URI, "/"+BranchesFolder+"/"+branch)
	if branch == "" {
		return s.Table, "", nil
	} else if !isBranch {
		return nil, "", errs.New(errs.Refused, "%s is the branch %q, but its table cannot be found from there: open it as TABLE/%s/%s",
			s.Table.URI, branch, BranchesFolder, branch)
	}
	main, err = At(s.Table.env, root)
	return main, branch, err
}

// Branch loads the latest version of one of a main table's branches.
func (t *Table) Branch(ctx context.Context, name string) (*Snapshot, error) {
	return Open(ctx, t.env, t.Store.Location(BranchesFolder+"/"+name), 0, "")
}

// openTag follows a tag. The main table keeps the tags of all its branches.
func (t *Table) openTag(ctx context.Context, listed listing, tag string) (*Snapshot, error) {
	if strings.ContainsAny(tag, "/\\\x00") {
		return nil, errs.New(errs.Invalid, "%q is not a tag's name", tag)
	}
	latest, err := t.load(ctx, listed.naming, listed.latest)
	if err != nil {
		return nil, err
	}
	main := t
	if branch := latest.Manifest.GetBranch(); branch != "" {
		if main, err = At(t.env, strings.TrimSuffix(t.URI, "/tree/"+branch)); err != nil {
			return nil, err
		}
	}
	path := "_refs/tags/" + url.PathEscape(tag) + ".json"
	data, err := main.Store.ReadAll(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.New(errs.NotFound, "the tag %q of the table at %s was not found", tag, t.URI)
	} else if err != nil {
		return nil, err
	}
	var target struct {
		Branch  string `json:"branch"`
		Version uint64 `json:"version"`
	}
	if json.Unmarshal(data, &target) != nil || target.Version == 0 || !filepath.IsLocal("./"+target.Branch) {
		return nil, errs.New(errs.Corrupt, "the tag file %s is corrupt", main.Store.Location(path))
	}
	root := main.URI
	if target.Branch != "" && t.env.Committer != nil {
		return nil, errs.New(errs.Unsupported, "the tag %q is on a branch, which is not supported where a namespace manages versions", tag)
	} else if target.Branch != "" {
		root = main.Store.Location("tree/" + target.Branch)
	}
	return Open(ctx, t.env, root, target.Version, "")
}
