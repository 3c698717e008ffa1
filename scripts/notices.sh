#!/bin/sh
# Usage: notices.sh BUILD_FLAG... Prints the licences and notices of Go, and of each module that the library links.
set -eu
go=${GO:-go}

# Takes a title and a folder, and fails if that has no such file.
print_from() {
  found=$(find "$2" -maxdepth 1 -type f | grep -Ei '/(licen[cs]e|copying|notice|patents)[^/]*$' | grep -v '\.go$' | sort)
  [ -n "$found" ] && echo "$found" | while read -r file; do
    printf '\n======== %s: %s\n\n' "$1" "${file##*/}"
    cat "$file"
  done
}

echo "lancecompact links the following software."
# Some distributions keep Go's licence elsewhere. It is that of golang.org/x too.
print_from "$("$go" env GOVERSION)" "$("$go" env GOROOT)" || true
folders=$(CGO_ENABLED=1 "$go" list "$@" -deps -f '{{if and .Module (not .Module.Main)}}module {{.Module.Path}}@{{.Module.Version}} {{.Module.Dir}}
{{if ne .Dir .Module.Dir}}package {{.ImportPath}} {{.Dir}}{{end}}{{end}}' ./capi)
echo "$folders" | grep . | sort -u -k2 | while read -r kind title folder; do
  if ! print_from "$title" "$folder" && [ "$kind" = module ]; then
    echo "the module $title has no licence file" >&2
    exit 1
  fi
done
