#!/bin/sh
# Usage: fuzz.sh TIME. Runs each Go fuzz target for TIME, since `go test` fuzzes only one at once.
set -eu
go=${GO:-go}
cd "$(dirname "$0")/.."
listing=$("$go" test -list '^Fuzz' ./...) || { echo "$listing" >&2; exit 1; }
echo "$listing" |
  awk '/^Fuzz/ { names[n++] = $1 } /^ok/ { for (i = 0; i < n; i++) print $2, names[i]; n = 0 }' |
  while read -r package name; do
    echo "$package $name"
    "$go" test -run '^$' -fuzz "^$name\$" -fuzztime "$1" -fuzzminimizetime 20x "$package" </dev/null
  done
