package main

// #include "exports.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unsafe"
)

const (
	sizeField = unsafe.Sizeof(C.size_t(0))
	// A larger struct_size is surely uninitialised memory.
	maxStructSize = 4096
)

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// callerStruct returns the fields of a struct that starts with struct_size, as long as the caller's header made
// them. It returns nil for NULL.
func callerStruct(start unsafe.Pointer, name string) ([]byte, error) {
	if start == nil {
		return nil, nil
	}
	size := uintptr(*(*C.size_t)(start))
	if size <= sizeField || size > maxStructSize || size%sizeField != 0 {
		return nil, fmt.Errorf("%w: %s->struct_size is %d; set it to the struct's sizeof", errArgument, name, size)
	}
	return unsafe.Slice((*byte)(start), size)[sizeField:], nil
}

// writeStruct fills the fields that both sides know, and zeroes those that only the caller does.
func writeStruct[T any](fields []byte, value T) {
	clear(fields)
	copy(fields, bytesOf(&value)[sizeField:])
}

// readStruct leaves zero the fields that the caller lacks, and refuses those it set that this library lacks.
func readStruct[T any](start unsafe.Pointer, name string) (T, error) {
	var value T
	fields, err := callerStruct(start, name)
	known := copy(bytesOf(&value)[sizeField:], fields)
	if slices.ContainsFunc(fields[known:], func(b byte) bool { return b != 0 }) {
		err = fmt.Errorf("%w: %s sets a field that this version of the library does not have", errArgument, name)
	}
	return value, err
}

func goString(text *C.const_char, name string) (string, error) {
	if text == nil {
		return "", isNull(name)
	}
	return C.GoString(text), nil
}

func goStrings(list *C.const_string) []string {
	var texts []string
	for at := list; at != nil && *at != nil; at = (*C.const_string)(unsafe.Add(unsafe.Pointer(at), unsafe.Sizeof(*at))) {
		texts = append(texts, C.GoString(*at))
	}
	return texts
}

// setPairs passes each name and value of a list to set.
func setPairs(list *C.const_string, set func(name, text string) error) error {
	for pairs := goStrings(list); len(pairs) > 0; pairs = pairs[2:] {
		if len(pairs) == 1 {
			return fmt.Errorf("%w: option %q has no value", errArgument, pairs[0])
		}
		if err := set(pairs[0], pairs[1]); err != nil {
			return err
		}
	}
	return nil
}

// goMap returns nil for NULL. Its error quotes nothing, since a list that is out of step may end in a secret.
func goMap(list **C.char, name string) (map[string]string, error) {
	if list == nil {
		return nil, nil
	}
	values := map[string]string{}
	if setPairs((*C.const_string)(unsafe.Pointer(list)), func(key, value string) error { values[key] = value; return nil }) != nil {
		return nil, fmt.Errorf("%w: %s has a name without a value", errArgument, name)
	}
	return values, nil
}

// cStrings lays out a NULL-terminated list and its strings in one allocation.
func cStrings(texts [][]byte) **C.char {
	tableSize := (len(texts) + 1) * int(unsafe.Sizeof(uintptr(0)))
	size := tableSize
	for _, text := range texts {
		size += len(text) + 1
	}
	block := C.malloc(C.size_t(size))
	memory := unsafe.Slice((*byte)(block), size)
	clear(memory)
	table, rest := unsafe.Slice((**C.char)(block), len(texts)), memory[tableSize:]
	for i, text := range texts {
		table[i] = (*C.char)(unsafe.Pointer(&rest[0]))
		rest = rest[copy(rest, text)+1:]
	}
	return (**C.char)(block)
}

func cText(text []byte, err error) (*C.char, error) {
	if err != nil {
		return nil, err
	}
	return C.CString(string(text)), nil
}

func cJSON(value any, err error) (*C.char, error) {
	if err != nil {
		return nil, err
	}
	return cText(json.Marshal(value))
}

// listOf makes a list that is [] in JSON, and never null.
func listOf[T any](list *[]T) []T {
	if list == nil || *list == nil {
		return []T{}
	}
	return *list
}

// decodeStrictly refuses unknown keys, since ignoring one would do something else than the caller asked.
func decodeStrictly[T any](text *C.const_char, name string) (T, error) {
	var value T
	data, err := goString(text, name)
	if err != nil {
		return value, err
	}
	decoder := json.NewDecoder(strings.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, fmt.Errorf("%w: %s: %w", errArgument, name, err)
	}
	if strings.TrimSpace(data[decoder.InputOffset():]) != "" {
		return value, fmt.Errorf("%w: %s has text after its JSON", errArgument, name)
	}
	return value, nil
}

// optionalJSON is decodeStrictly, with the zero value for NULL.
func optionalJSON[T any](text *C.const_char, name string) (value T, _ error) {
	if text == nil {
		return value, nil
	}
	return decodeStrictly[T](text, name)
}

func fromJSON(text *C.const_char, name string, into json.Unmarshaler) error {
	data, err := goString(text, name)
	if err != nil {
		return err
	}
	return into.UnmarshalJSON([]byte(data))
}
