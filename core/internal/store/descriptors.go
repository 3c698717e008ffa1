package store

import (
	"errors"
	"io/fs"
	"math"
	"sync"
	"sync/atomic"
	"syscall"
)

// We share the process's limit on open files with our host. Local files stay open only while half of it is free.
// From then on each is opened for one operation at a time, and an eighth of the limit goes to such operations.

var (
	openLimit atomic.Int64
	briefOpen = gate{freed: sync.NewCond(new(sync.Mutex))}
)

// OpenFileLimit returns how many files the process may have open. The host may change that, so each new store asks.
func OpenFileLimit() int {
	limit := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	files := min(limit.Cur, math.MaxInt32)
	openLimit.Store(int64(files))
	return int(files)
}

// gate bounds the operations that open a file and close it again. None of them may start another.
type gate struct {
	freed  *sync.Cond
	inside int64
}

func (g *gate) enter() {
	g.freed.L.Lock()
	defer g.freed.L.Unlock()
	for g.inside >= max(1, openLimit.Load()/8) {
		g.freed.Wait()
	}
	g.inside++
}

func (g *gate) leave() {
	g.freed.L.Lock()
	defer g.freed.L.Unlock()
	g.inside--
	g.freed.Signal()
}

func retryInterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

// descriptor is a local file that is either open, or opened for each use. It is no os.File, which costs four more
// system calls to open: that shows on a table of thousands of small files.
type descriptor struct {
	name  string
	flags int
	// fd is negative unless the file stays open.
	fd int
}

func openDescriptor(name string, flags int) (int, error) {
	fd, err := retryInterrupted(func() (int, error) { return syscall.Open(name, flags|syscall.O_CLOEXEC, fileMode) })
	return fd, pathError("open", name, err)
}

func pathError(operation, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: operation, Path: name, Err: err}
}

// keepIfPlenty takes over an open file. The system hands out the lowest free number, so that tells how many are in use.
func keepIfPlenty(name string, flags, fd int) descriptor {
	if int64(fd) >= openLimit.Load()/2 {
		_ = syscall.Close(fd)
		fd = -1
	}
	return descriptor{name, flags, fd}
}

func (d *descriptor) use(operation string, do func(fd int) error) error {
	if d.fd >= 0 {
		return pathError(operation, d.name, do(d.fd))
	}
	briefOpen.enter()
	defer briefOpen.leave()
	fd, err := openDescriptor(d.name, d.flags)
	if err != nil {
		return err
	}
	err = do(fd)
	// A network file system may report a failed write only now.
	if closeErr := syscall.Close(fd); err == nil {
		err = closeErr
	}
	return pathError(operation, d.name, err)
}

// Close may be called again, and then does not hit a descriptor that has since been reused.
func (d *descriptor) Close() error {
	fd := d.fd
	if d.fd = -1; fd < 0 {
		return nil
	}
	return pathError("close", d.name, syscall.Close(fd))
}
