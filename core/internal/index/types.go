package index

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/bitmap"
	"github.com/lancecompact/lancecompact/core/internal/index/bloom"
	"github.com/lancecompact/lancecompact/core/internal/index/btree"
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

// types is every kind of index that we know.
var types = []*segment.Type{
	&btree.Type, &bitmap.Type, &labellist.Type, &zonemap.Type, &bloom.Type, &ngram.Type,
	&inverted.Type, &minhash.Type, &jsonType, &vector.Type, &opaque.RTree, &opaque.FM,
}

var jsonType = jsonindex.New(&btree.Type, &bitmap.Type, &labellist.Type, &zonemap.Type, &bloom.Type, &ngram.Type, &inverted.Type)

// typeOf returns nil for a type that we do not know. Stock has moved some messages between its packages.
func typeOf(url string) *segment.Type {
	for _, kind := range types {
		if strings.HasPrefix(url, "/lance.") && strings.EqualFold(segment.ShortName(url), segment.ShortName(kind.URL)) {
			return kind
		}
	}
	return nil
}

// buildableType looks a type up by a user's name for it, such as "label_list", "BTree" or "ivf_pq".
func buildableType(name string) (_ *segment.Type, variant string, _ error) {
	bare := func(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "_", "")) }
	isMeant := func(known string) bool { return bare(name) == bare(known) }
	var choices []string
	for _, kind := range types {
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

// inIndex names the index that an error comes from.
func inIndex(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the index %q: %w", name, err)
}
