// Package order says what order a table's rows are to have, and works out the permutation that gives it.
package order

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/index/vector"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Method is how keys give an order.
type Method string

const (
	// Sort compares key after key.
	Sort Method = "sort"
	// Curve follows a Hilbert curve through the ranks of the keys.
	Curve Method = "curve"
	// Vector goes by the partition of one vector.
	Vector Method = "vector"
)

const mostCurveKeys = 4

// Order is a checked sort_by or cluster_by.
type Order struct {
	Method Method
	keys   []key
	// prefix starts the label of each run in this order.
	prefix string
}

type key struct {
	field      *schema.Field
	values     extsort.Order
	descending bool
}

// Parse returns nil if both lists are empty.
func Parse(in *schema.Schema, sortBy, clusterBy []string) (*Order, error) {
	o, option, texts := &Order{Method: Sort}, "sort_by", sortBy
	switch {
	case len(sortBy) > 0 && len(clusterBy) > 0:
		return nil, errs.New(errs.Invalid, "sort_by and cluster_by cannot be used together")
	case len(clusterBy) > mostCurveKeys:
		return nil, errs.New(errs.Invalid, "cluster_by takes at most %d columns, but has %d", mostCurveKeys, len(clusterBy))
	case len(clusterBy) > 0:
		if option, texts = "cluster_by", clusterBy; len(texts) > 1 {
			o.Method = Curve
		}
	case len(sortBy) == 0:
		return nil, nil
	}
	for _, text := range texts {
		if err := o.add(in, text, len(sortBy) > 0); err != nil {
			return nil, errs.New(errs.Invalid, "%s: %s", option, err.Error())
		}
	}
	// Ids outlast a renaming.
	identity := []byte(o.Method)
	for _, each := range o.keys {
		identity = fmt.Appendln(identity, each.field.Id, each.descending)
	}
	o.prefix = fmt.Sprintf("%.4x", sha256.Sum256(identity))
	return o, nil
}

func (o *Order) add(in *schema.Schema, text string, isSortKey bool) error {
	field, words, err := splitKey(in, strings.TrimSpace(text))
	if err != nil {
		return err
	}
	added, name := key{field: field}, field.Path()
	switch direction := strings.TrimSpace(strings.TrimSuffix(strings.ToLower(words), "nulls last")); {
	case words != "" && !isSortKey:
		return fmt.Errorf("it takes only columns, but %q follows %q", words, name)
	case direction == "desc" || direction == "descending":
		added.descending = true
	case direction != "" && direction != "asc" && direction != "ascending":
		return fmt.Errorf("the direction of %q must be asc or desc, and nulls come last, but it is %q", name, words)
	}
	for above := field.Parent; above != nil; above = above.Parent {
		if !above.IsStruct() || above.IsPacked() || above.IsBlobV2() {
			return fmt.Errorf("the column %q is inside a list, a packed struct or a blob, so it cannot order rows", name)
		}
	}
	var isOrderable bool
	switch added.values, isOrderable = extsort.OrderOf(field); {
	case slices.ContainsFunc(o.keys, func(each key) bool { return each.field == field }):
		return fmt.Errorf("the column %q is named twice", name)
	case isOrderable:
	case !vector.IsSingle(field):
		return fmt.Errorf("the column %q has the type %s, which has no order", name, field.LogicalType)
	case isSortKey || o.Method == Curve:
		return fmt.Errorf("the column %q has vectors, which only cluster_by takes, and only alone", name)
	default:
		o.Method = Vector
	}
	o.keys = append(o.keys, added)
	return nil
}

// splitKey takes the longest start of text that names a column, since a name may have spaces.
func splitKey(in *schema.Schema, text string) (field *schema.Field, words string, err error) {
	for end := len(text); end > 0; end = strings.LastIndexFunc(text[:end], unicode.IsSpace) {
		if field, err = in.Find(text[:end]); err == nil {
			return field, strings.Join(strings.Fields(text[end:]), " "), nil
		}
	}
	return nil, "", fmt.Errorf("%q names no column of the table", text)
}

// Keys names them for people.
func (o *Order) Keys() (keys []string) {
	for _, each := range o.keys {
		if keys = append(keys, each.field.Path()); each.descending {
			keys[len(keys)-1] += " desc"
		}
	}
	return keys
}

// A run is the fragments that were sorted together. Its label is in the names of their data files, which every writer
// keeps for as long as it keeps the rows.

// NewRun returns the label for one.
func (o *Order) NewRun() string { return fmt.Sprintf("%s%08x", o.prefix, rand.Uint32()) }

// RunOf returns the label of a fragment's run, or nothing unless it is in this order and its keys are as they were.
func (o *Order) RunOf(fragment *pb.Fragment) (run string) {
	for _, data := range fragment.Files {
		if label := rewrite.LabelOf(data.Path); strings.HasPrefix(label, o.prefix) {
			run = label
		} else if slices.ContainsFunc(o.keys, func(each key) bool { return slices.Contains(data.Fields, each.field.Id) }) {
			return ""
		}
	}
	return run
}
