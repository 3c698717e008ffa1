package namespace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const (
	// separator joins the names of an id.
	separator = "$"

	// The writer's flags beside these do not concern us, who never write a register.
	readerFlagsKey = "lance.namespace.manifest.reader_feature_flags"
	// flagEscapedNames says that names have their % and $ escaped. Rows from before the flag keep a bare $ in a name.
	flagEscapedNames = 1
)

var (
	escaper        = strings.NewReplacer("%", "%25", separator, "%24")
	percentEscaper = strings.NewReplacer("%", "%25")
	unescaper      = strings.NewReplacer("%25", "%", "%24", separator)
)

// objects are the rows of a register, keyed by joined ids.
type objects struct {
	isEscaped  bool
	namespaces map[string]bool
	// tables gives paths under the root, and locations is the set of those.
	tables    map[string]string
	locations map[string]bool
}

// newObjects refuses a register whose table metadata says that its rows mean something that we do not know.
func newObjects(metadata map[string]string) (*objects, error) {
	var flags uint64
	if text, isSet := metadata[readerFlagsKey]; isSet {
		var err error
		if flags, err = strconv.ParseUint(text, 10, 64); err != nil || flags&^flagEscapedNames != 0 {
			return nil, errs.New(errs.Unsupported, "its %s is %q, but only %d (escaped names) is supported", readerFlagsKey, text, flagEscapedNames)
		}
	}
	return &objects{isEscaped: flags != 0, namespaces: map[string]bool{}, tables: map[string]string{}, locations: map[string]bool{}}, nil
}

// keys returns the joined ids that an id's row may have, the likeliest first.
func (o *objects) keys(id []string) []string {
	if !o.isEscaped {
		return []string{strings.Join(id, separator)}
	}
	escaped := make([]string, len(id))
	for i, name := range id {
		escaped[i] = escaper.Replace(name)
	}
	return slices.Compact([]string{strings.Join(escaped, separator), percentEscaper.Replace(strings.Join(id, separator))})
}

func (o *objects) unescape(name string) string {
	if o.isEscaped {
		return unescaper.Replace(name)
	}
	return name
}

// reading is a way to tell a table's name from its namespace, whose id is still joined.
type reading struct{ parent, name string }

// readings gives two for a table's joined id, which differ only if what precedes its last $ was never created as a
// namespace. Then either that namespace exists through its tables, as stock Lance lists it, or the name holds a bare $,
// and the table is in the longest namespace that was created.
func (o *objects) readings(joined string) (last, created reading) {
	created = reading{"", o.unescape(joined)}
	end := strings.LastIndex(joined, separator)
	if end <= 0 || o.tables[joined] == created.name+tableSuffix { // only a root table is kept there
		return created, created
	}
	cut := func(at int) reading { return reading{joined[:at], o.unescape(joined[at+len(separator):])} }
	for last = cut(end); end > 0; end = strings.LastIndex(joined[:end], separator) {
		if o.namespaces[joined[:end]] {
			return last, cut(end)
		}
	}
	return last, created
}

// hasNamespace is also true of one that was never created, but has a table in it or below it.
func (o *objects) hasNamespace(id []string) bool {
	return slices.ContainsFunc(o.keys(id), func(key string) bool {
		for joined := range o.tables {
			if last, _ := o.readings(joined); strings.HasPrefix(last.parent+separator, key+separator) {
				return true
			}
		}
		return o.namespaces[key]
	})
}

func (o *objects) tableNames(database []string) (names []string) {
	wanted := o.keys(database)
	for joined := range o.tables {
		if last, created := o.readings(joined); slices.Contains(wanted, last.parent) {
			names = append(names, last.name)
		} else if created.parent != "" && slices.Contains(wanted, created.parent) {
			names = append(names, created.name)
		}
	}
	return names
}

// location takes the table ["a", "b"] for ["a$b"] only if nothing tells them apart.
func (o *objects) location(id []string) (string, bool) {
	for _, joined := range o.keys(id) {
		path, ok := o.tables[joined]
		if last, created := o.readings(joined); ok && (last.name == id[len(id)-1] || created.name == id[len(id)-1]) {
			return path, true
		}
	}
	return "", false
}

// registered is a table of a register. Its id starts below some namespace.
type registered struct {
	id   []string
	path string
}

// tablesUnder returns those of a namespace and of all below it.
func (o *objects) tablesUnder(database []string) (found []registered) {
	for joined, path := range o.tables {
		last, created := o.readings(joined)
		if id := o.idUnder(database, last); id != nil {
			found = append(found, registered{id, path})
		} else if id := o.idUnder(database, created); id != nil {
			found = append(found, registered{id, path})
		}
	}
	return found
}

// idUnder is nil for a table that is elsewhere.
func (o *objects) idUnder(database []string, table reading) []string {
	for _, key := range o.keys(database) {
		between, isBelow := strings.CutPrefix(table.parent, key+separator)
		switch {
		case table.parent == key:
			return []string{table.name}
		case isBelow || key == "":
			var id []string
			for name := range strings.SplitSeq(between, separator) {
				id = append(id, o.unescape(name))
			}
			return append(id, table.name)
		}
	}
	return nil
}
