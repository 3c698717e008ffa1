package index

import (
	"cmp"
	"fmt"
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

// readsRows says whether a type's remap needs the rows themselves.
func readsRows(kind *segment.Type) bool { return kind == &zonemap.Type || kind == &bloom.Type }

// typeOf returns nil for a type that we do not know. Stock has moved some messages between its packages.
func typeOf(url string) *segment.Type {
	for _, kind := range types {
		if strings.HasPrefix(url, "/lance.") && strings.EqualFold(shortName(url), shortName(kind.URL)) {
			return kind
		}
	}
	return nil
}

// shortName turns "/lance.table.BTreeIndexDetails" into "BTree".
func shortName(url string) string {
	message := url[strings.LastIndexByte(url, '.')+1:]
	return cmp.Or(strings.TrimSuffix(message, "IndexDetails"), message, "Unknown")
}

// buildableType looks a type up by a user's name for it, such as "label_list", "BTree" or "ivf_pq".
func buildableType(name string) (_ *segment.Type, variant string, _ error) {
	bare := func(name string) string {
		return strings.Replace(strings.ToUpper(strings.ReplaceAll(name, "_", "")), "FTS", "INVERTED", 1)
	}
	var choices []string
	for _, kind := range types {
		if kind.Build == nil {
			continue
		}
		names := kind.Variants
		if names == nil {
			names = []string{strings.Replace(strings.ToUpper(kind.Name), "LIST", "_LIST", 1)}
		}
		for _, known := range names {
			if bare(name) == bare(known) {
				return kind, known, nil
			}
		}
		choices = append(choices, names...)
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
