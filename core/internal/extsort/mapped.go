package extsort

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// heapBytes is the size up to which Map needs no file.
const heapBytes = 1 << 20

// Map returns what fill writes, which is size bytes, for reading in any order. Unless they are few, they are pages of a
// temporary file, which the system drops when it is short of memory.
func Map(size int, fill func(io.Writer) error) (data []byte, release func(), _ error) {
	if size <= heapBytes {
		held := bytes.NewBuffer(make([]byte, 0, size))
		err := fill(held)
		return held.Bytes(), func() {}, err
	}
	f, err := temporaryFile()
	if err != nil {
		return nil, nil, inTemporaryFile(err)
	}
	defer func() { _ = f.Close() }()
	if err := fill(temporaryWriter{f}); err != nil {
		return nil, nil, err
	}
	data, err = unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	return data, func() { _ = unix.Munmap(data) }, inTemporaryFile(err)
}

type temporaryWriter struct{ file *os.File }

func (w temporaryWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	return n, inTemporaryFile(err)
}
