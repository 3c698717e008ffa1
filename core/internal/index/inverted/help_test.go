package inverted

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryParameterIsDescribed(t *testing.T) {
	var taken, described []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[parameters]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			taken = append(taken, name)
		}
	}
	defaults, err := parseParameters(nil)
	require.NoError(t, err)
	for _, parameter := range describeParameters() {
		if described = append(described, parameter.Name); parameter.Default != "" {
			given, err := parseParameters(fmt.Appendf(nil, `{%q: %s}`, parameter.Name, parameter.Default))
			require.NoError(t, err)
			require.Equal(t, defaults, given, parameter.Name)
		}
	}
	require.ElementsMatch(t, taken, described)
}
