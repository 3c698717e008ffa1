package store

import "context"

// NameLister is a store that finds the names in a folder more cheaply than List describes them.
type NameLister interface {
	// ListNames is the function of that name.
	ListNames(ctx context.Context, folder string, isLast func(name string) bool) (names []string, whole bool, err error)
}

// ListNames returns those of a folder's direct children, in no order. Once isLast has passed a name, it may leave out
// those that sort after that one, and the list is then not whole.
func ListNames(ctx context.Context, from Store, folder string, isLast func(name string) bool) (names []string, whole bool, err error) {
	if lister, ok := from.(NameLister); ok {
		return lister.ListNames(ctx, folder, isLast)
	}
	entries, err := from.List(ctx, folder)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names, true, err
}
