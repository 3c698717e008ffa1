// Package table reads and commits the versions of a Lance table: manifests, transactions and deletions.
// It knows nothing of what is inside data files.
package table

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// Environment is what a table needs from its user.
type Environment struct {
	// OpenStore gives the storage at an absolute path: the table's own, or one of its bases.
	OpenStore func(root string) store.Store
	// OpenBucket does so on an object store. baseID is nil for the table's own. If it is nil, only local tables open.
	OpenBucket func(address store.Address, baseID *uint32) (store.Store, error)
	// Getenv reads the variables of whoever opens the table. If it is nil, they are the process's.
	Getenv func(name string) string
	// Committer is nil unless a service manages the table's versions.
	Committer Committer
	// WriterVersion goes into the properties of our transactions.
	WriterVersion string
}

// Table is the place where a table's versions are. It is safe for concurrent use.
type Table struct {
	// URI is absolute.
	URI   string
	Store store.Store

	env Environment
	// bases maps a base path's id and URI to its store.
	bases sync.Map
	// recent saves parsing a manifest twice.
	recent       atomic.Pointer[Snapshot]
	segmentCache atomic.Pointer[segmentCache]
}

// Getenv reads a variable of the table's environment.
func (t *Table) Getenv(name string) string {
	if t.env.Getenv == nil {
		return os.Getenv(name)
	}
	return t.env.Getenv(name)
}

// Open loads a table at a tag, else at a version, else at its latest version.
func Open(ctx context.Context, env Environment, uri string, version uint64, tag string) (*Snapshot, error) {
	if version != 0 && tag != "" {
		return nil, errs.New(errs.Invalid, "give a version or a tag, not both")
	}
	t, err := At(env, uri)
	if err != nil {
		return nil, err
	}
	listed, err := t.list(ctx, onlyLatest)
	switch {
	case err != nil:
		return nil, err
	case tag != "":
		return t.openTag(ctx, listed, tag)
	case version == 0:
		version = listed.latest
	}
	return t.load(ctx, listed.naming, version)
}

// At returns the table at a path or URI, which need not have one. It sends no request.
func At(env Environment, uri string) (*Table, error) {
	address, err := store.ParseAddress(uri)
	if err != nil {
		return nil, err
	}
	opened, err := env.open(address, nil)
	if log, hasLog := opened.(store.VersionLog); hasLog && address.CommitTable != "" && env.Committer == nil {
		env.Committer = versionLog{opened, log}
	}
	return &Table{URI: address.String(), Store: opened, env: env}, err
}

// ErrNoTable marks a location that can be listed, but holds no version.
var ErrNoTable = errors.New("no Lance table was found")

// Latest loads the newest version.
func (t *Table) Latest(ctx context.Context) (*Snapshot, error) {
	listed, err := t.list(ctx, onlyLatest)
	if err != nil {
		return nil, err
	}
	return t.load(ctx, listed.naming, listed.latest)
}

// At loads another version of the same table. One that does not exist is NotFound.
func (s *Snapshot) At(ctx context.Context, version uint64) (*Snapshot, error) {
	if version == s.Version() {
		return s, nil
	}
	return s.Table.load(ctx, s.naming, version)
}

var digestSeed = maphash.MakeSeed()

func (t *Table) load(ctx context.Context, scheme naming, version uint64) (*Snapshot, error) {
	path, err := t.manifestPath(ctx, scheme, version)
	if err != nil {
		return nil, err
	}
	data, err := t.Store.ReadAll(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.New(errs.NotFound, "version %d of the table at %s was not found", version, t.URI)
	} else if err != nil {
		return nil, err
	}
	// The number alone would not do: the table may have been removed and written again.
	digest := maphash.Bytes(digestSeed, data)
	if recent := t.recent.Load(); recent != nil && recent.digest == digest && recent.Version() == version {
		return recent, nil
	}
	snapshot, err := decodeManifest(data)
	if err == nil && snapshot.Version() != version {
		err = errs.New(errs.Corrupt, "it holds version %d, not %d", snapshot.Version(), version)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the manifest %s: %w", t.Store.Location(path), err)
	}
	snapshot.Table, snapshot.naming, snapshot.digest = t, scheme, digest
	t.recent.Store(snapshot)
	return snapshot, nil
}

// open gives the storage of a table, or of one of its bases.
func (e Environment) open(address store.Address, baseID *uint32) (store.Store, error) {
	switch {
	case address.IsLocal():
		return e.OpenStore(address.Path), nil
	case e.OpenBucket == nil:
		return nil, errs.New(errs.Unsupported, "%s is not a local path", address)
	}
	return e.OpenBucket(address, baseID)
}
