package store

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"unsafe"
)

type localReader struct {
	descriptor
	size int64
}

func openLocal(name string) (Reader, error) {
	briefOpen.enter()
	defer briefOpen.leave()
	fd, err := openDescriptor(name, syscall.O_RDONLY)
	if err != nil {
		return nil, err
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(fd, &stat); err != nil {
		_ = syscall.Close(fd)
		return nil, pathError("stat", name, err)
	}
	return &localReader{keepIfPlenty(name, syscall.O_RDONLY, fd), stat.Size}, nil
}

func (r *localReader) Size() int64 { return r.size }

func (r *localReader) ReadAt(p []byte, position int64) (done int, err error) {
	err = r.use("read", func(fd int) error {
		for done < len(p) {
			n, err := retryInterrupted(func() (int, error) { return syscall.Pread(fd, p[done:], position+int64(done)) })
			if err != nil || n == 0 {
				return err
			}
			done += n
		}
		return nil
	})
	if err == nil && done < len(p) {
		err = io.EOF
	}
	return done, err
}

// directBytes is the smallest write worth a trip to the disk of its own.
const directBytes = 128 << 10

// localWriter sends large aligned writes past the page cache: that saves a copy, starts the disk at once,
// and does not push the table's readers out of memory.
type localWriter struct {
	buffered descriptor
	// direct returns nil where the file system has no direct I/O.
	direct func() *descriptor
	opened *descriptor
}

func createLocal(name string, sizeHint int64) (Writer, error) {
	briefOpen.enter()
	defer briefOpen.leave()
	fd, err := createNew(name)
	if err != nil {
		return nil, err
	}
	w := &localWriter{buffered: keepIfPlenty(name, syscall.O_WRONLY, fd)}
	w.direct = sync.OnceValue(func() *descriptor {
		w.opened = openDirect(name, sizeHint)
		return w.opened
	})
	return w, nil
}

func (d *descriptor) writeAt(p []byte, position int64) error {
	return d.use("write", func(fd int) error {
		for len(p) > 0 {
			n, err := retryInterrupted(func() (int, error) { return syscall.Pwrite(fd, p, position) })
			if err != nil || n == 0 {
				return cmp.Or(err, io.ErrShortWrite)
			}
			p, position = p[n:], position+int64(n)
		}
		return nil
	})
}

func (w *localWriter) WritePart(part Part, p []byte) error {
	position := part.Position
	address := int64(uintptr(unsafe.Pointer(unsafe.SliceData(p))))
	if len(p) >= directBytes && (address|position|int64(len(p)))%BlockSize == 0 {
		if direct := w.direct(); direct != nil {
			// EINVAL: the device wants a coarser alignment.
			if err := direct.writeAt(p, position); !errors.Is(err, syscall.EINVAL) {
				return err
			}
		}
	}
	return w.buffered.writeAt(p, position)
}

func (w *localWriter) Commit(size int64) error {
	err := w.buffered.use("sync", func(fd int) error {
		_, err := retryInterrupted(func() (int, error) {
			if err := syscall.Ftruncate(fd, size); err != nil {
				return 0, err
			}
			return 0, syscall.Fsync(fd)
		})
		return err
	})
	if err = errors.Join(err, w.close()); err == nil {
		briefOpen.enter()
		defer briefOpen.leave()
		err = syncFolder(filepath.Dir(w.buffered.name))
	}
	if err != nil {
		_ = os.Remove(w.buffered.name)
	}
	return err
}

func (w *localWriter) Abort() {
	_ = w.close()
	_ = os.Remove(w.buffered.name)
}

func (w *localWriter) close() error {
	if w.opened == nil {
		return w.buffered.Close()
	}
	return errors.Join(w.opened.Close(), w.buffered.Close())
}
