package store

import (
	"os"
	"syscall"
)

// openDirect opens a file for writes that skip the page cache, or returns nil.
func openDirect(name string, sizeHint int64) *os.File {
	direct, err := os.OpenFile(name, os.O_WRONLY|syscall.O_DIRECT, 0)
	if err != nil {
		return nil
	}
	// Writes that extend a file take turns; writes into reserved space do not. Without it they still work.
	if sizeHint > 0 {
		_ = syscall.Fallocate(int(direct.Fd()), 0, 0, sizeHint)
	}
	return direct
}
