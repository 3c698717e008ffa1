package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"unsafe"
)

// localReader uses the descriptor itself: an os.File costs four more system calls to open,
// which shows on a table of thousands of small files.
type localReader struct {
	name string
	fd   int
	size int64
}

func retryInterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

func openLocal(name string) (Reader, error) {
	fd, err := retryInterrupted(func() (int, error) { return syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(fd, &stat); err != nil {
		_ = syscall.Close(fd)
		return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return &localReader{name, fd, stat.Size}, nil
}

func (r *localReader) Size() int64 { return r.size }

func (r *localReader) ReadAt(p []byte, position int64) (int, error) {
	done := 0
	for done < len(p) {
		n, err := retryInterrupted(func() (int, error) { return syscall.Pread(r.fd, p[done:], position+int64(done)) })
		if err != nil {
			return done, &fs.PathError{Op: "read", Path: r.name, Err: err}
		}
		if n == 0 {
			return done, io.EOF
		}
		done += n
	}
	return done, nil
}

func (r *localReader) Close() error {
	// A second Close must not hit a descriptor that has since been reused.
	fd := r.fd
	r.fd = -1
	return syscall.Close(fd)
}

// directBytes is the smallest write worth a trip to the disk of its own.
const directBytes = 128 << 10

// localWriter sends large aligned writes past the page cache: that saves a copy, starts the disk at once,
// and does not push the table's readers out of memory.
type localWriter struct {
	buffered *os.File
	// direct is nil where the file system has no direct I/O.
	direct func() *os.File
	opened *os.File
}

func createLocal(name string, sizeHint int64) (Writer, error) {
	buffered, err := createNew(name)
	if err != nil {
		return nil, err
	}
	w := &localWriter{buffered: buffered}
	w.direct = sync.OnceValue(func() *os.File {
		w.opened = openDirect(name, sizeHint)
		return w.opened
	})
	return w, nil
}

func (w *localWriter) WritePart(part Part, p []byte) error {
	position := part.Position
	address := int64(uintptr(unsafe.Pointer(unsafe.SliceData(p))))
	if len(p) >= directBytes && (address|position|int64(len(p)))%BlockSize == 0 {
		if direct := w.direct(); direct != nil {
			// EINVAL: the device wants a coarser alignment.
			if _, err := direct.WriteAt(p, position); !errors.Is(err, syscall.EINVAL) {
				return err
			}
		}
	}
	_, err := w.buffered.WriteAt(p, position)
	return err
}

func (w *localWriter) Commit(size int64) error {
	err := w.buffered.Truncate(size)
	if err == nil {
		err = w.buffered.Sync()
	}
	if err = errors.Join(err, w.close()); err == nil {
		err = syncFolder(filepath.Dir(w.buffered.Name()))
	}
	if err != nil {
		_ = os.Remove(w.buffered.Name())
	}
	return err
}

func (w *localWriter) Abort() {
	_ = w.close()
	_ = os.Remove(w.buffered.Name())
}

func (w *localWriter) close() error {
	if w.opened == nil {
		return w.buffered.Close()
	}
	return errors.Join(w.opened.Close(), w.buffered.Close())
}
