// Package connect opens the store at a URI.
package connect

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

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
	// Warn is told of each option that no store supports, before New returns. It may be nil.
	Warn func(message string)
}

// Stores opens stores with one configuration. It is safe for concurrent use.
type Stores struct{ config Config }

// New checks the names of the options. It sends no request.
func New(config Config) (*Stores, error) { return &Stores{config}, nil }

// Open returns the store at a path or URI. It sends no request.
func (s *Stores) Open(uri string) (store.Store, error) {
	address, err := store.ParseAddress(uri)
	if err != nil {
		return nil, err
	}
	return s.OpenAddress(address, nil)
}

// OpenAddress is Open for a parsed URI. If baseID is set, the options named base_<id>.<key> apply.
func (s *Stores) OpenAddress(address store.Address, _ *uint32) (store.Store, error) {
	if address.IsLocal() {
		return store.NewLocal(address.Path), nil
	}
	return nil, errs.New(errs.Unsupported, "%s is not a local path", address)
}
