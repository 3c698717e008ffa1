package core

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fill gives every field a value of its own.
func fill(value reflect.Value, count *int) {
	*count++
	switch kind := value.Kind(); {
	case !value.CanSet():
	case value.CanInt():
		value.SetInt(int64(*count))
	case value.CanUint():
		value.SetUint(uint64(*count))
	case kind == reflect.Bool:
		value.SetBool(true)
	case kind == reflect.String:
		value.SetString(string(rune('0' + *count)))
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), count)
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), count)
	case kind == reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.ValueOf("key"), reflect.Zero(value.Type().Elem()))
	case kind == reflect.Struct:
		for i := range value.NumField() {
			fill(value.Field(i), count)
		}
	}
}

func assertKeepsAll[From, To any](t *testing.T, convert func(From) To) {
	t.Helper()
	asMap := func(value any) (fields map[string]any) {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &fields))
		return fields
	}
	var from From
	assert.Equal(t, asMap(from), asMap(convert(from)))
	fill(reflect.ValueOf(&from).Elem(), new(int))
	assert.Equal(t, asMap(from), asMap(convert(from)))
}

func TestConversionsKeepEveryField(t *testing.T) {
	assertKeepsAll(t, newMetrics)
	assertKeepsAll(t, newDecision)
	assertKeepsAll(t, newOptionInfo)
	assertKeepsAll(t, newCleanupOptions)
	assertKeepsAll(t, func(o CleanupOptions) CleanupOptions { return newCleanupOptions(o.internal()) })
	assertKeepsAll(t, newCleanupExplanation)
	assertKeepsAll(t, newInspection)
	assertKeepsAll(t, newVerification)
	assertKeepsAll(t, newIndexDescription)
	assertKeepsAll(t, newCommittedIndexSegment)
	assertKeepsAll(t, IndexSegment.internal)
	assertKeepsAll(t, newIndexReport)
}

func TestNoPublicTypeIsAnAliasOfAnInternalOne(t *testing.T) {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		parsed, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for node := range ast.Preorder(parsed) {
			if spec, isType := node.(*ast.TypeSpec); isType && spec.Name.IsExported() {
				_, isForeign := spec.Type.(*ast.SelectorExpr)
				assert.False(t, isForeign, "the documentation would hide the fields of %s", spec.Name)
			}
		}
	}
}
