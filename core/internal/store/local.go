package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/uuid"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const (
	fileMode   = 0o666
	folderMode = 0o777
)

type local struct{ root string }

// NewLocal returns the store under an absolute folder, which need not exist.
func NewLocal(root string) Store {
	OpenFileLimit()
	return local{root}
}

func (l local) Location(path string) string { return filepath.Join(l.root, path) }

// resolve also stops a cancelled job, since local calls take no context.
func (l local) resolve(ctx context.Context, path string) (string, error) {
	if path != "" && !filepath.IsLocal(path) {
		return "", errs.New(errs.Corrupt, "the path %q leads outside %s", path, l.root)
	}
	return l.Location(path), ctx.Err()
}

func (l local) Open(ctx context.Context, path string) (Reader, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	return openLocal(name)
}

func (l local) ReadAll(ctx context.Context, path string) ([]byte, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	briefOpen.enter()
	defer briefOpen.leave()
	return os.ReadFile(name)
}

func describe(info fs.FileInfo) Info {
	return Info{Name: info.Name(), Size: info.Size(), Modified: info.ModTime(), IsFolder: info.IsDir(), IsLink: info.Mode()&fs.ModeSymlink != 0}
}

func (l local) Stat(ctx context.Context, path string) (Info, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return Info{}, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return describe(info), nil
}

func (l local) List(ctx context.Context, folder string) ([]Info, error) {
	entries, err := readFolder(ctx, l, folder, (*os.File).Readdir)
	var infos []Info
	for _, entry := range entries {
		infos = append(infos, describe(entry))
	}
	return infos, err
}

func (l local) ListUntil(ctx context.Context, folder string, _ func(string) bool) (entries []Info, whole bool, _ error) {
	names, err := readFolder(ctx, l, folder, (*os.File).Readdirnames)
	entries = make([]Info, len(names))
	for i, name := range names {
		entries[i].Name = name
	}
	return entries, true, err
}

func readFolder[T any](ctx context.Context, l local, folder string, read func(*os.File, int) ([]T, error)) (entries []T, _ error) {
	name, err := l.resolve(ctx, folder)
	if err != nil {
		return nil, err
	}
	briefOpen.enter()
	defer briefOpen.leave()
	dir, err := os.Open(name)
	if err == nil {
		entries, err = read(dir, 0)
		_ = dir.Close()
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return entries, err
}

func (l local) Create(ctx context.Context, path string, sizeHint int64) (Writer, error) {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	return createLocal(name, sizeHint)
}

func (l local) PutNew(ctx context.Context, path string, data []byte) error {
	// A hard link is the one call that publishes a whole file and refuses a taken name.
	return l.stage(ctx, path, data, true, func(staged, name string) error {
		if err := os.Link(staged, name); err != nil {
			return err
		}
		return syncFolder(filepath.Dir(name))
	})
}

func (l local) Put(ctx context.Context, path string, data []byte) error {
	return l.stage(ctx, path, data, false, os.Rename)
}

// stage writes data beside its final name and has publish move it there.
func (l local) stage(ctx context.Context, path string, data []byte, durable bool, publish func(staged, name string) error) error {
	name, err := l.resolve(ctx, path)
	if err != nil {
		return err
	}
	briefOpen.enter()
	defer briefOpen.leave()
	// Stock's cleanup knows this prefix, and sweeps what a crash leaves.
	temporary := filepath.Join(filepath.Dir(name), ".tmp"+uuid.NewString())
	fd, err := createNew(temporary)
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	staged := os.NewFile(uintptr(fd), temporary)
	defer func() { _ = os.Remove(staged.Name()) }()
	if _, err = staged.Write(data); err == nil && durable {
		err = staged.Sync()
	}
	if err = errors.Join(err, staged.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return publish(staged.Name(), name)
}

func (l local) Delete(_ context.Context, path string) error {
	// Tidying up goes on after a cancellation.
	name, err := l.resolve(context.Background(), path)
	if err != nil {
		return err
	}
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// createNew creates a file, and durably creates the folders above it if they are missing.
func createNew(name string) (fd int, err error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if fd, err = openDescriptor(name, flags); !errors.Is(err, fs.ErrNotExist) {
		return fd, err
	}
	if err := makeFolder(filepath.Dir(name)); err != nil {
		return -1, err
	}
	return openDescriptor(name, flags)
}

func makeFolder(name string) error {
	err := os.Mkdir(name, folderMode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeFolder(filepath.Dir(name)); err == nil {
			err = os.Mkdir(name, folderMode)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(name))
}

func syncFolder(name string) error {
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	// Some network and FUSE file systems cannot sync a folder, and need not.
	if err = folder.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, folder.Close())
}
