package table

import (
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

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
