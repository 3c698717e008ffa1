// Package registry lists the types of index, and finds one by its URL, its files or a user's name for it.
package registry

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/bitmap"
	"github.com/lancecompact/lancecompact/core/internal/index/bloom"
	"github.com/lancecompact/lancecompact/core/internal/index/btree"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/inverted"
	"github.com/lancecompact/lancecompact/core/internal/index/jsonindex"
	"github.com/lancecompact/lancecompact/core/internal/index/labellist"
	"github.com/lancecompact/lancecompact/core/internal/index/minhash"
	"github.com/lancecompact/lancecompact/core/internal/index/ngram"
	"github.com/lancecompact/lancecompact/core/internal/index/opaque"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/vector"
	"github.com/lancecompact/lancecompact/core/internal/index/zonemap"
)

// Types is every kind of index that we know. A new one needs only its line here.
var Types = []*segment.Type{
	&btree.Type,
	&bitmap.Type,
	&labellist.Type,
	&zonemap.Type,
	&bloom.Type,
	&ngram.Type,
	&inverted.Type,
	&minhash.Type,
	&jsonType,
	&vector.Type,
	&opaque.RTree,
	&opaque.FM,
}

// jsonType is given the types that stock Lance can build on a path of a JSON column.
var jsonType = jsonindex.New(&btree.Type, &bitmap.Type, &labellist.Type, &zonemap.Type, &bloom.Type, &ngram.Type, &inverted.Type)

// ByURL returns nil for a type that we do not know. Stock has moved some messages between its packages.
func ByURL(url string) *segment.Type {
	for _, kind := range Types {
		if url == kind.URL || strings.HasPrefix(url, "/lance.") && strings.EqualFold(segment.ShortName(url), segment.ShortName(kind.URL)) {
			return kind
		}
	}
	return nil
}

// Buildable looks a type up by a user's name for it, such as "label_list", "BTree" or "ivf_pq".
func Buildable(name string) (_ *segment.Type, variant string, _ error) {
	bare := func(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "_", "")) }
	isMeant := func(known string) bool { return bare(name) == bare(known) }
	var choices []string
	for _, kind := range Types {
		if kind.Build == nil {
			continue
		}
		for _, known := range kind.Variants {
			if isMeant(known.Name) || slices.ContainsFunc(known.Aliases, isMeant) {
				return kind, known.Name, nil
			}
			choices = append(choices, known.Name)
		}
	}
	return nil, "", errs.New(errs.IndexType, "an index of type %q cannot be built; the types that can are %s", name, strings.Join(choices, ", "))
}

// ByFiles identifies a segment that does not name its type. It returns nil if no type's marker is there.
func ByFiles(ctx context.Context, folder indexfile.Folder) (*segment.Type, error) {
	for _, kind := range Types {
		if kind.MarkerFile == "" {
			continue
		}
		if _, err := folder.Store.Stat(ctx, folder.Path+"/"+kind.MarkerFile); err == nil {
			return kind, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, nil
}
