package compact

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/permute"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// placesFile holds a result's permutation until the commit, which may be on another machine. It is named as a data file,
// so that any cleanup removes one that is left over.
type placesFile struct {
	Name     string `json:"path"`
	Checksum uint32 `json:"crc32"`
}

const placesSuffix = ".places.lance"

func writePlaces(ctx context.Context, to store.Store, blocks *budget.Blocks, places *permute.Places) (*placesFile, error) {
	written, data := &placesFile{Name: strings.TrimSuffix(rewrite.NewFileName(""), ".lance") + placesSuffix}, places.Bytes()
	sink, err := file.NewSink(ctx, to, table.DataPath(written.Name), data.Size(), blocks)
	if err != nil {
		return nil, err
	}
	hash := crc32.NewIEEE()
	if _, err = io.Copy(hash, data); err == nil {
		err = sink.Reserve(data.Size()).Copy(data, 0, data.Size())
	}
	if err != nil {
		sink.Abort()
		return nil, err
	}
	written.Checksum = hash.Sum32()
	return written, sink.Commit()
}

func (f *placesFile) check() error {
	if stem, isOne := strings.CutSuffix(f.Name, placesSuffix); !isOne || !rewrite.IsKnownSound(stem+".lance") {
		return fmt.Errorf("%q is not the name of a permutation file", f.Name)
	}
	return nil
}

// loadedPlaces reads a result's permutation when it is first needed.
type loadedPlaces struct {
	result *Result
	from   store.Store

	mutex   sync.Mutex
	places  []uint32
	release func()
}

func (l *loadedPlaces) get(ctx context.Context) ([]uint32, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.places != nil {
		return l.places, nil
	}
	path, rows := table.DataPath(l.result.places.Name), l.result.rows()
	reader, err := l.from.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, table.Retryable("the new file %s is missing", l.from.Location(path))
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	damaged := errs.New(errs.Corrupt, "%s: corrupt file: it is not the order of the sorted rows", l.from.Location(path))
	if uint64(reader.Size()) != 4*rows {
		return nil, damaged
	}
	hash := crc32.NewIEEE()
	data, release, err := extsort.Map(int(reader.Size()), func(to io.Writer) error {
		_, err := io.CopyBuffer(io.MultiWriter(to, hash), io.NewSectionReader(reader, 0, reader.Size()), make([]byte, min(reader.Size(), 4<<20)))
		return err
	})
	if err != nil {
		return nil, err
	}
	if places := buf.View[uint32](data); hash.Sum32() != l.result.places.Checksum || uint64(slices.Max(places)) >= rows {
		release()
		return nil, damaged
	}
	l.places, l.release = buf.View[uint32](data), release
	return l.places, nil
}

// close follows the last use of what get returned.
func (l *loadedPlaces) close() {
	if l.places != nil {
		l.release()
		l.places = nil
	}
}
