package option

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// InPlainWords rewords an error of encoding/json that would name Go's types.
func InPlainWords(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := "it"
		if mismatch.Field != "" {
			name = mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
		}
		given := strings.NewReplacer("number ", "", "number", "a number", "string", "a string", "bool", "true or false", "array", "a list", "object", "an object")
		return fmt.Errorf("%s must be %s, but is %s", name, typeInWords(mismatch.Type), given.Replace(mismatch.Value))
	} else if name, isUnknown := strings.CutPrefix(fmt.Sprint(err), "json: unknown field "); isUnknown {
		return fmt.Errorf("unknown field %s", name)
	}
	return err
}

func typeInWords(wanted reflect.Type) string {
	switch value := reflect.Zero(wanted); {
	case wanted.Kind() == reflect.Pointer:
		return typeInWords(wanted.Elem())
	case wanted.Kind() == reflect.Bool:
		return "true or false"
	case wanted.Kind() == reflect.String:
		return "a string"
	case wanted.Kind() == reflect.Slice:
		return "a list"
	case value.CanUint():
		return fmt.Sprintf("a whole number from 0 to %d", ^uint64(0)>>(64-wanted.Bits()))
	case value.CanInt():
		return "a whole number"
	case value.CanFloat():
		return "a number"
	}
	return "an object"
}
