package segment

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

// Category groups the types for people.
type Category string

// The categories.
const (
	Scalar Category = "scalar"
	Text   Category = "text"
	Vector Category = "vector"
)

// Variant is a name that users know a type by, and the parameters that it takes under that name.
type Variant struct {
	// Name and Aliases are in capitals. Users may give them in any case, with or without underscores.
	Name       string
	Aliases    []string
	Parameters []Parameter
}

// IsNamed says whether a user's name, such as "label_list" or "BTree", means the variant.
func (v Variant) IsNamed(name string) bool {
	isMeant := func(known string) bool {
		return strings.EqualFold(strings.ReplaceAll(name, "_", ""), strings.ReplaceAll(known, "_", ""))
	}
	return isMeant(v.Name) || slices.ContainsFunc(v.Aliases, isMeant)
}

// Parameter describes one key of a build's parameters.
type Parameter struct {
	Name string    `json:"name"`
	Kind ValueKind `json:"kind"`
	// Aliases are its names in LanceDB, which a build takes too.
	Aliases []string `json:"aliases"`
	// Default is JSON, or empty if there is no fixed one.
	Default string `json:"default"`
	Help    string `json:"help"`
	// Ignored marks one that is accepted for the sake of existing callers, and has no effect.
	Ignored bool `json:"ignored"`
}

// ValueKind says what JSON a parameter takes.
type ValueKind string

// The kinds of value.
const (
	IntegerValue    ValueKind = "integer"
	FloatValue      ValueKind = "float"
	BoolValue       ValueKind = "bool"
	StringValue     ValueKind = "string"
	StringListValue ValueKind = "string_list"
	// JSONValue is whatever the parameter's Help says.
	JSONValue ValueKind = "json"
)

// IgnoredParameters describes some that have no effect.
func IgnoredParameters(names ...string) []Parameter {
	parameters := make([]Parameter, len(names))
	for i, name := range names {
		parameters[i] = Parameter{Name: name, Kind: JSONValue, Help: "Has no effect.", Ignored: true}
	}
	return parameters
}

// WithOwnNames renames the members of a JSON object that go by an alias. Anything else is left for the type to refuse.
func WithOwnNames(parameters []byte, known []Parameter) ([]byte, error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(parameters, &given) != nil {
		return parameters, nil
	}
	for _, parameter := range known {
		for _, alias := range parameter.Aliases {
			value, isGiven := given[alias]
			if delete(given, alias); !isGiven || string(value) == "null" {
				continue
			} else if own := given[parameter.Name]; own != nil && string(own) != "null" {
				return nil, errs.New(errs.Invalid, "the parameter %s is given twice, once as %s", parameter.Name, alias)
			}
			given[parameter.Name] = value
		}
	}
	return json.Marshal(given)
}

// ReadParameters fills a struct of defaults. Unknown parameters are ignored, as in stock Lance, but with a warning.
func (b *Build) ReadParameters(into any) error {
	if len(b.Parameters) == 0 {
		return nil
	}
	if err := json.Unmarshal(b.Parameters, into); err != nil {
		return errs.New(errs.Invalid, "invalid index parameters: %w", option.InPlainWords(err))
	}
	return nil
}

// DecodeStrictly fills a struct of defaults from any parameters, and refuses those that it lacks.
func DecodeStrictly(parameters []byte, into any) error {
	if len(parameters) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(parameters))
	decoder.DisallowUnknownFields()
	return option.InPlainWords(decoder.Decode(into))
}
