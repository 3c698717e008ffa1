package table

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/google/uuid"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Committer is a service that decides which versions a table has. A manifest put past it could fork the history.
// Paths are relative to the table's root.
type Committer interface {
	// Latest returns the newest version and its manifest, or zero if the service knows none.
	Latest(ctx context.Context) (version uint64, manifest string, err error)
	// Locate returns a version's manifest, or fails with fs.ErrNotExist.
	Locate(ctx context.Context, version uint64) (manifest string, err error)
	// Create makes a staged manifest the version, and takes the file over. It fails with fs.ErrExist if the version
	// is taken, and with ErrOutcomeUnknown unless it surely had no effect.
	Create(ctx context.Context, staged Staged) error
}

// Staged is a manifest that is written, but not yet a version.
type Staged struct {
	Version uint64
	Path    string
	Size    int
	// DescendingNames says that the table names its manifests newest first.
	DescendingNames bool
}

// mostUnlisted bounds the versions that only the committer knows of, whatever number it gives.
const mostUnlisted = 1 << 16

// follow corrects what the storage lists by what the committer says. A table that it knows no version of
// was written before it was managed.
func (l *listing) follow(ctx context.Context, committer Committer) error {
	latest, manifest, err := committer.Latest(ctx)
	if err != nil || latest == 0 {
		return err
	}
	if l.latest == 0 {
		name := path.Base(manifest)
		l.naming = len(name) > descendingDigits && name[descendingDigits] == '.'
	}
	l.versions = slices.DeleteFunc(l.versions, func(version uint64) bool { return version > latest })
	for version := latest; version > l.latest && latest-version < mostUnlisted; version-- {
		l.versions = append(l.versions, version)
	}
	l.latest = latest
	return nil
}

func (t *Table) manifestPath(ctx context.Context, scheme naming, version uint64) (string, error) {
	if t.env.Committer != nil {
		if manifest, err := t.env.Committer.Locate(ctx, version); !errors.Is(err, fs.ErrNotExist) {
			return manifest, err
		}
	}
	return scheme.path(version), nil
}

// commitManifest is putManifest through the committer.
func (t *Table) commitManifest(ctx context.Context, scheme naming, version uint64, data []byte) error {
	staged := Staged{version, scheme.path(version) + "-" + uuid.NewString(), len(data), scheme == descending}
	err := t.Store.PutNew(ctx, staged.Path, data)
	if err == nil || errors.Is(err, fs.ErrExist) { // under this name, that can only be our own put
		err = ctx.Err()
	}
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		err = t.createVersion(ctx, staged, data)
	}
	if err != nil && !errors.Is(err, ErrOutcomeUnknown) {
		_ = t.Store.Delete(ctx, staged.Path)
	}
	return err
}

// createVersion reads back after a failure, since the reply to a request that succeeded can be lost.
func (t *Table) createVersion(ctx context.Context, staged Staged, data []byte) error {
	createErr := t.env.Committer.Create(ctx, staged)
	taken := errors.Is(createErr, fs.ErrExist)
	if !taken && !errors.Is(createErr, ErrOutcomeUnknown) {
		return createErr
	}
	manifest, err := t.env.Committer.Locate(ctx, staged.Version)
	var stored []byte
	if err == nil {
		stored, err = t.Store.ReadAll(ctx, manifest)
	}
	switch {
	case err == nil && bytes.Equal(stored, data):
		return nil
	case err == nil, taken && errors.Is(err, fs.ErrNotExist):
		return errVersionTaken
	case taken:
		return errs.New(errs.IO, "%w: %w; reading back: %w", ErrOutcomeUnknown, createErr, err)
	}
	// The request may yet be served.
	return errs.New(errs.IO, "%w", createErr)
}

// IsManaged says whether a service decides which versions the table has, and where their manifests are.
func (t *Table) IsManaged() bool {
	_, keepsUsualNames := t.env.Committer.(versionLog)
	return t.env.Committer != nil && !keepsUsualNames
}
