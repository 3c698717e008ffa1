package core

import (
	"github.com/lancecompact/lancecompact/core/internal/index"
)

// IndexType describes a type of index that can be built.
type IndexType struct {
	// Name and Aliases may be given in any case, with or without their underscores.
	Name    string   `json:"name"`
	Aliases []string `json:"aliases"`
	// Category is "scalar", "text" or "vector".
	Category   string           `json:"category"`
	Parameters []IndexParameter `json:"parameters"`
	// RefusesUnknownParameters says that a build does. Otherwise it ignores them, with a warning.
	RefusesUnknownParameters bool `json:"refuses_unknown_parameters"`
	// SearchesManySegmentsFrom, unless it is empty, is the first Lance to search more than one segment of such an index.
	SearchesManySegmentsFrom string `json:"searches_many_segments_from"`
}

// IndexParameter describes one key of [IndexSpec.Parameters].
type IndexParameter struct {
	Name string `json:"name"`
	// Kind is "integer", "float", "bool", "string", "string_list" or "json".
	Kind string `json:"kind"`
	// Default is JSON, or empty if there is no fixed one.
	Default string `json:"default"`
	Help    string `json:"help"`
}

// IndexTypes lists the types of index that can be built.
func IndexTypes() (types []IndexType) {
	for _, info := range index.Types() {
		if info.Buildable {
			types = append(types, newIndexType(info))
		}
	}
	return types
}

// FindIndexType describes the type that a build takes a name to mean.
func FindIndexType(name string) (IndexType, error) {
	info, err := index.FindType(name)
	if err != nil {
		return IndexType{}, err
	}
	return newIndexType(info), nil
}

func newIndexType(info index.TypeInfo) IndexType {
	kind := IndexType{info.Name, info.Aliases, string(info.Category), []IndexParameter{}, info.RefusesUnknownParameters, info.SearchesManySegmentsFrom}
	for _, each := range info.Parameters {
		if !each.Ignored {
			kind.Parameters = append(kind.Parameters, IndexParameter{each.Name, string(each.Kind), each.Default, each.Help})
		}
	}
	return kind
}
