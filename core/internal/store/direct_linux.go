package store

import "syscall"

// openDirect opens a file for writes that skip the page cache, or returns nil.
func openDirect(name string, sizeHint int64) *descriptor {
	const flags = syscall.O_WRONLY | syscall.O_DIRECT
	briefOpen.enter()
	defer briefOpen.leave()
	fd, err := openDescriptor(name, flags)
	if err != nil {
		return nil
	}
	// Writes that extend a file take turns; writes into reserved space do not. Without it they still work.
	if sizeHint > 0 {
		_ = syscall.Fallocate(fd, 0, 0, sizeHint)
	}
	return new(keepIfPlenty(name, flags, fd))
}
