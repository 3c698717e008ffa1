package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/store"
)

// versionLog is the Committer of an s3+ddb:// table. A version exists once the log names its staged manifest. Whoever
// then meets that first, writer or reader, copies it to its usual name.
type versionLog struct {
	store.Store
	store.VersionLog
}

func (l versionLog) Latest(ctx context.Context) (uint64, string, error) { return l.find(ctx, 0) }

func (l versionLog) Locate(ctx context.Context, version uint64) (string, error) {
	found, manifest, err := l.find(ctx, version)
	if err == nil && found == 0 {
		err = fs.ErrNotExist
	}
	return manifest, err
}

func (l versionLog) find(ctx context.Context, version uint64) (uint64, string, error) {
	found, manifest, err := l.FindVersion(ctx, version)
	if err == nil && found != 0 {
		manifest, err = l.settle(ctx, found, manifest)
	}
	return found, manifest, err
}

// settle gives a version's manifest its usual name, and returns that.
func (l versionLog) settle(ctx context.Context, version uint64, manifest string) (string, error) {
	stem, _, isStaged := strings.Cut(manifest, ".manifest-")
	if !isStaged {
		return manifest, nil
	}
	final := stem + ".manifest"
	data, err := l.ReadAll(ctx, manifest)
	if errors.Is(err, fs.ErrNotExist) {
		return final, nil // somebody else was faster
	} else if err != nil {
		return "", err
	}
	if err = l.Put(ctx, final, data); err == nil {
		err = l.PutVersion(ctx, version, final, int64(len(data)), false)
	}
	if err == nil {
		_ = l.Delete(ctx, manifest)
	}
	return final, err
}

func (l versionLog) Create(ctx context.Context, staged Staged) error {
	err := l.PutVersion(ctx, staged.Version, staged.Path, int64(staged.Size), true)
	if err == nil {
		// The version stands whatever comes of this.
		_, _ = l.settle(ctx, staged.Version, staged.Path)
	} else if errors.Is(err, store.ErrUncertain) && !errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
	return err
}
