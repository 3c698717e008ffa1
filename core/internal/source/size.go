package source

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// CheckSize makes sure that a file exists, and has the size that a manifest gives it, unless that is zero.
func CheckSize(ctx context.Context, from store.Store, path string, size uint64) error {
	info, err := from.Stat(ctx, path)
	if err == nil && size != 0 && uint64(info.Size) != size {
		return errs.New(errs.Corrupt, "%s: corrupt file: it has %d bytes, but the manifest says %d", from.Location(path), info.Size, size)
	}
	return err
}
