package analysis

import (
	"fmt"
	"slices"
)

// Registry is a list of things that users choose by name.
type Registry[T fmt.Stringer] []T

// Find returns the zero value for an unknown name.
func (r Registry[T]) Find(name string) (found T) {
	if at := slices.IndexFunc(r, func(each T) bool { return each.String() == name }); at >= 0 {
		return r[at]
	}
	return found
}

// Names lists them in order.
func (r Registry[T]) Names() []string {
	names := make([]string, len(r))
	for i, each := range r {
		names[i] = each.String()
	}
	return names
}
