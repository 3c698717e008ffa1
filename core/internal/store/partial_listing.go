package store

import "context"

// PartialLister is a store that finds the first names in a folder more cheaply than List describes them all.
type PartialLister interface {
	// ListUntil is the function of that name.
	ListUntil(ctx context.Context, folder string, isLast func(name string) bool) (entries []Info, whole bool, err error)
}

// ListUntil returns a folder's direct children, in no order, and perhaps with nothing but their names. Once isLast has
// passed a name, it may leave out those that sort after that one, and the list is then not whole.
func ListUntil(ctx context.Context, from Store, folder string, isLast func(name string) bool) (entries []Info, whole bool, err error) {
	if lister, ok := from.(PartialLister); ok {
		return lister.ListUntil(ctx, folder, isLast)
	}
	entries, err = from.List(ctx, folder)
	return entries, true, err
}
