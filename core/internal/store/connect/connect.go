// Package connect opens the store at a URI.
package connect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/azure"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
	"github.com/lancecompact/lancecompact/core/internal/store/gcs"
	"github.com/lancecompact/lancecompact/core/internal/store/s3"
)

var vendors = map[string]*bucket.Vendor{
	"s3": s3.Vendor, "gs": gcs.Vendor, "az": azure.Vendor, "abfss": azure.Vendor, "oss": s3.Alibaba, "cos": s3.Tencent, "tos": s3.Volcengine,
}

// catalogPrefix marks a catalog's setting, which may or may not be meant as a storage option.
const catalogPrefix = "catalog_setting."

// CredentialSource vends storage options, which override the caller's. It is asked before a store's first request.
// If its answer has expires_at_millis, it is asked again refresh_offset_millis (60000) before that time.
type CredentialSource interface {
	StorageOptions(ctx context.Context) (map[string]string, error)
}

// Config says how to reach object stores.
type Config struct {
	// Options are stock Lance's storage_options.
	Options map[string]string
	// Environment stands in for the process's variables, unless it is nil.
	Environment map[string]string
	// Credentials may be nil.
	Credentials CredentialSource
	// Transports has the connections to share. If it is nil, these stores have their own.
	Transports *bucket.Transports
	// Warn is told of each option that no store supports, before New returns. It may be nil.
	Warn func(message string)
}

// Stores opens stores with one configuration. It is safe for concurrent use.
type Stores struct {
	config bucket.Config
	// connections has one for each bucketKey, so that a thousand tables find their credentials once.
	connections sync.Map
}

type bucketKey struct {
	bucket store.Address
	// baseID is -1 for a table's own store.
	baseID int64
}

// New checks the names of the options. It sends no request.
func New(config Config) (*Stores, error) {
	config.Options = withCatalogSettings(config.Options)
	s := &Stores{config: bucket.Config{Options: maps.Clone(config.Options), Environment: maps.Clone(config.Environment)}}
	s.config.Transports = cmp.Or(config.Transports, new(bucket.Transports))
	if config.Environment == nil {
		s.config.Environment = processEnvironment()
	}
	if config.Credentials != nil {
		s.config.Vend = config.Credentials.StorageOptions
	}
	for _, name := range slices.Sorted(maps.Keys(config.Options)) {
		switch {
		case isKnown(name), isOfLanceDB(name):
		case bucket.IsUnsafe(name, config.Options[name]):
			return nil, bucket.Unsafe(name)
		case config.Warn != nil:
			config.Warn(fmt.Sprintf("the storage option %q is not supported, and is ignored", name))
		}
	}
	return s, nil
}

func isKnown(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(vendors)), func(v *bucket.Vendor) bool { return v.Knows(name) })
}

// withCatalogSettings takes those that a store knows or must not ignore, unless an option of that name is given.
// A catalog's headers are for its own server.
func withCatalogSettings(given map[string]string) map[string]string {
	options := maps.Clone(given)
	for marked, value := range given {
		if name, isSetting := strings.CutPrefix(marked, catalogPrefix); isSetting {
			delete(options, marked)
			if _, isGiven := given[name]; !isGiven && !strings.Contains(name, ".") && (isKnown(name) || bucket.IsUnsafe(name, value)) {
				options[name] = value
			}
		}
	}
	return options
}

// isOfLanceDB is true for the settings of its own that LanceDB keeps among the storage options.
func isOfLanceDB(name string) bool {
	return strings.HasPrefix(name, "new_table_") || strings.HasPrefix(name, "remote_database_")
}

func processEnvironment() map[string]string {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	return variables
}

// Getenv reads a variable of the configured environment.
func (s *Stores) Getenv(name string) string { return s.config.Environment[name] }

// Open returns the store at a path or URI. It sends no request.
func (s *Stores) Open(uri string) (store.Store, error) {
	address, err := store.ParseAddress(uri)
	if err != nil {
		return nil, err
	}
	return s.OpenAddress(address, nil)
}

// OpenAddress is Open for a parsed URI. If baseID is set, the options named base_<id>.<key> apply.
func (s *Stores) OpenAddress(address store.Address, baseID *uint32) (store.Store, error) {
	if address.IsLocal() {
		return store.NewLocal(address.Path), nil
	}
	key := bucketKey{address, -1}
	if key.bucket.Path = ""; baseID != nil {
		key.baseID = int64(*baseID)
	}
	connection, _ := s.connections.LoadOrStore(key, bucket.NewConnection())
	config := s.config
	config.Connection = connection.(*bucket.Connection)
	config.Vendor, config.Address, config.BaseID = vendors[address.Scheme], address, baseID
	return bucket.New(config), nil
}
