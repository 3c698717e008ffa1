package jsonindex

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/jsonb"
)

// pathStep is a key of an object, or else a place in an array.
type pathStep struct {
	key   string
	place int
}

// jsonPath leads to at most one value.
type jsonPath []pathStep

const plainKey = `[^\s,.:{}\[\]()?@$|<>!=+*/%"'\\&;-]+`

var stepPattern = regexp.MustCompile(`^(?:\.(` + plainKey + `)|\."([^"\\]+)"|\["([^"\\]+)"\]|\[(\d{1,9})\])`)

// parsePath takes such as a, $.a.b, $["a b"] and $.a[0].
func parsePath(text string) (path jsonPath, _ error) {
	rest, hasRoot := strings.CutPrefix(text, "$")
	if !hasRoot {
		rest = "." + rest
	}
	for rest != "" {
		found := stepPattern.FindStringSubmatch(rest)
		if found == nil {
			return nil, errs.New(errs.Unsupported, "the JSON path %q is not supported: only keys and array indexes are, as in $.a[0].\"b c\"", text)
		}
		place, _ := strconv.Atoi(found[4])
		path, rest = append(path, pathStep{cmp.Or(found[1:4]...), place}), rest[len(found[0]):]
	}
	return path, nil
}

// find gives a null if a document has nothing at the path.
func (p jsonPath) find(document []byte) (jsonb.Value, error) {
	value := jsonb.Value{Type: jsonb.Container, Data: document}
	if jsonb.IsScalar(document) {
		_, values, err := jsonb.Open(document)
		if err != nil || len(p) > 0 {
			return jsonb.Value{}, err
		}
		return values.Next()
	}
	for _, step := range p {
		if value.Type != jsonb.Container {
			return jsonb.Value{}, nil
		}
		var err error
		if value, err = step.take(value.Data); err != nil {
			return value, err
		}
	}
	return value, nil
}

func (s pathStep) take(container []byte) (jsonb.Value, error) {
	keys, values, err := jsonb.Open(container)
	if err != nil || (keys.Left() > 0) != (s.key != "") {
		return jsonb.Value{}, err
	}
	for place := 0; values.Left() > 0; place++ {
		isWanted := place == s.place
		if s.key != "" {
			// Open has checked the keys.
			key, _ := keys.Next()
			isWanted = string(key.Data) == s.key
		}
		if value, err := values.Next(); isWanted || err != nil {
			return value, err
		}
	}
	return jsonb.Value{}, nil
}
