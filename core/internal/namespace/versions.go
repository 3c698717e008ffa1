package namespace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// versions is the table.Committer of a table whose namespace manages its versions.
type versions struct {
	*service
	id []string
	// root is the table's path in its bucket or file system, from which the namespace's paths start.
	root string
}

type tableVersion struct {
	Version      uint64 `json:"version"`
	ManifestPath string `json:"manifest_path"`
}

func (v *versions) relative(version tableVersion) (string, error) {
	full := "/" + strings.TrimPrefix(version.ManifestPath, "/")
	folder, name := path.Split(full)
	if !strings.HasSuffix(folder, "/_versions/") || name == "" {
		return "", errs.New(errs.Unsupported, "%s keeps version %d of %s outside the table's _versions folder", v.name, version.Version, Quote(v.id))
	}
	return "_versions/" + name, nil
}

func (v *versions) Latest(ctx context.Context) (uint64, string, error) {
	var listed struct {
		Versions []tableVersion `json:"versions"`
	}
	err := v.call(ctx, listTableVersions, request{ID: v.id, Limit: 1, Descending: true}, &listed)
	if hasCode(err, codeNoTable) { // some servers say so of a table that has no version yet
		return 0, "", nil
	} else if err != nil || len(listed.Versions) == 0 {
		return 0, "", err
	}
	manifest, err := v.relative(listed.Versions[0])
	return listed.Versions[0].Version, manifest, err
}

func (v *versions) Locate(ctx context.Context, version uint64) (string, error) {
	var described struct {
		Version tableVersion `json:"version"`
	}
	err := v.call(ctx, describeTableVersion, request{ID: v.id, Version: version}, &described)
	if hasCode(err, codeNoVersion) {
		return "", fmt.Errorf("%w: %w", err, fs.ErrNotExist)
	} else if err != nil {
		return "", err
	}
	return v.relative(described.Version)
}

func (v *versions) Create(ctx context.Context, staged table.Staged) error {
	r := request{ID: v.id, Version: staged.Version, ManifestPath: path.Join(v.root, staged.Path), ManifestSize: staged.Size, NamingScheme: "V1"}
	if staged.DescendingNames {
		r.NamingScheme = "V2"
	}
	// An answer that is not the server's, such as a proxy's page, must not pass for a commit.
	var created struct {
		Version tableVersion `json:"version"`
	}
	err := v.call(ctx, createTableVersion, r, &created)
	failed, _ := errors.AsType[*failure](err)
	switch {
	case err == nil && created.Version.Version != staged.Version:
		return errs.New(errs.IO, "%w: %s did not confirm version %d", table.ErrOutcomeUnknown, v.name, staged.Version)
	case failed != nil && failed.mayHaveRun:
		return fmt.Errorf("%w: %w", table.ErrOutcomeUnknown, err)
	case hasCode(err, codeConcurrentChange):
		return fmt.Errorf("%w: %w", err, fs.ErrExist)
	}
	return err
}
