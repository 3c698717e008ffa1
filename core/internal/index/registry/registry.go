// Package registry lists the types of index, and finds one by its URL, its files or a user's name for it.
package registry

import (
	"context"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/bitmap"
	"github.com/lancecompact/lancecompact/core/internal/index/bloom"
	"github.com/lancecompact/lancecompact/core/internal/index/btree"
	"github.com/lancecompact/lancecompact/core/internal/index/fm"
	"github.com/lancecompact/lancecompact/core/internal/index/inverted"
	"github.com/lancecompact/lancecompact/core/internal/index/jsonindex"
	"github.com/lancecompact/lancecompact/core/internal/index/labellist"
	"github.com/lancecompact/lancecompact/core/internal/index/listelement"
	"github.com/lancecompact/lancecompact/core/internal/index/minhash"
	"github.com/lancecompact/lancecompact/core/internal/index/ngram"
	"github.com/lancecompact/lancecompact/core/internal/index/rtree"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/vector"
	"github.com/lancecompact/lancecompact/core/internal/index/zonemap"
	"github.com/lancecompact/lancecompact/core/internal/store"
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
	&rtree.Type,
	&fm.Type,
	&listelement.Type,
}

// jsonType is given the types that stock Lance can build on a path of a JSON column.
var jsonType = jsonindex.New(&btree.Type, &bitmap.Type, &labellist.Type, &zonemap.Type, &bloom.Type, &ngram.Type, &inverted.Type, &fm.Type, &minhash.Type)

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
	var choices []string
	for _, kind := range Types {
		if kind.Build == nil {
			continue
		}
		for _, known := range kind.Variants {
			if known.IsNamed(name) {
				return kind, known.Name, nil
			}
			choices = append(choices, known.Name)
		}
	}
	return nil, "", errs.New(errs.IndexType, "an index of type %q cannot be built; the types that can are %s", name, strings.Join(choices, ", "))
}

// ByFiles identifies a segment that does not name its type. It returns nil if no type fits its files and its column.
func ByFiles(ctx context.Context, s *segment.Segment) (*segment.Type, error) {
	listed, err := s.Store.List(ctx, s.Path)
	if err != nil {
		return nil, err
	}
	for _, kind := range Types {
		isMarked := slices.ContainsFunc(listed, func(file store.Info) bool { return slices.Contains(kind.MarkerFiles, file.Name) })
		if isMarked && (s.Field == nil || kind.CheckField(s.Field) == nil) {
			return kind, nil
		}
	}
	return nil, nil
}
