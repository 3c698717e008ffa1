// Command goapi lists what breaks a user of the package core between two trees.
//
// Usage: goapi OLD NEW. It prints one line for each break, and fails only if it cannot compare.
package main

import (
	"fmt"
	"go/types"
	"log"
	"os"
	"reflect"
	"slices"

	"golang.org/x/exp/apidiff"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: goapi OLD NEW")
	}
	before, err := flatten(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	after, err := flatten(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range apidiff.Changes(before, after).Changes {
		if !change.Compatible {
			fmt.Println(change.Message)
		}
	}
	for _, name := range before.Scope().Names() {
		for _, change := range dataChanges(before.Scope().Lookup(name), after.Scope().Lookup(name)) {
			fmt.Println(change)
		}
	}
}

// dataChanges finds two things that apidiff allows: another JSON tag, and a first unexported field, with which
// callers can no longer convert the struct or build an equal one.
func dataChanges(before, after types.Object) (changes []string) {
	was, is := fields(before), fields(after)
	if was == nil || is == nil {
		return nil
	}
	for name, tag := range is {
		old, had := was[name]
		switch {
		case name == unexported && !had:
			changes = append(changes, before.Name()+": gained an unexported field")
		case had && old != tag:
			changes = append(changes, fmt.Sprintf("%s.%s: JSON tag changed from %q to %q", before.Name(), name, old, tag))
		}
	}
	slices.Sort(changes)
	return changes
}

// fields gives the JSON tag of each field, or nil if the object declares no struct.
func fields(object types.Object) map[string]string {
	if _, ok := object.(*types.TypeName); !ok {
		return nil
	}
	declared, ok := object.Type().Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	tags := map[string]string{}
	for i := range declared.NumFields() {
		tags[declared.Field(i).Name()] = reflect.StructTag(declared.Tag(i)).Get("json")
	}
	return tags
}
