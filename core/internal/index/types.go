package index

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/index/registry"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// TypeInfo describes one name that a Spec's IndexType can have, or that a table's indexes may go by.
type TypeInfo struct {
	// Name and Aliases may be given in any case, with or without their underscores.
	Name    string   `json:"name"`
	Aliases []string `json:"aliases"`
	// Category is "scalar", "text" or "vector".
	Category   segment.Category    `json:"category"`
	Buildable  bool                `json:"buildable"`
	Parameters []segment.Parameter `json:"parameters"`
	// RefusesUnknownParameters says that a build does. Otherwise it ignores them, with a warning.
	RefusesUnknownParameters bool `json:"refuses_unknown_parameters"`
	// SearchesManySegmentsFrom, unless it is empty, is the first Lance that searches more than one segment of such an index.
	SearchesManySegmentsFrom string `json:"searches_many_segments_from"`
}

// Types lists the types of index, in a fixed order. No list in it is nil.
func Types() (all []TypeInfo) {
	for _, kind := range registry.Types {
		for _, variant := range kind.Variants {
			info := TypeInfo{
				Name: variant.Name, Aliases: append([]string{}, variant.Aliases...), Category: kind.Category, Buildable: kind.Build != nil,
				Parameters: []segment.Parameter{}, RefusesUnknownParameters: kind.RefusesUnknownParameters,
			}
			for _, parameter := range variant.Parameters {
				parameter.Aliases = append([]string{}, parameter.Aliases...)
				info.Parameters = append(info.Parameters, parameter)
			}
			if kind.SearchesManyFrom != release.Unknown {
				info.SearchesManySegmentsFrom = kind.SearchesManyFrom.String()
			}
			all = append(all, info)
		}
	}
	return all
}

// FindType describes the type that a Spec would build under a name.
func FindType(name string) (TypeInfo, error) {
	_, variant, err := registry.Buildable(name)
	if err != nil {
		return TypeInfo{}, err
	}
	all := Types()
	return all[slices.IndexFunc(all, func(info TypeInfo) bool { return info.Name == variant })], nil
}
