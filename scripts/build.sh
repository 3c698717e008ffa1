#!/bin/sh
# Usage: build.sh DIR. Builds DIR/liblancecompact.so and DIR/lancecompact, for make, CMake and pip alike.
set -eu
go=${GO:-go}
if ! command -v "$go" >/dev/null; then
  echo "building lancecompact needs Go and a C compiler, and '$go' is not on the PATH" >&2
  exit 1
fi
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# The library exports the header's functions and nothing else, and fails to link if one is missing.
exports=$out/exports.map
{
  echo '{ global:'
  sed -n 's/^[a-z].*[ *]\(lancecompact_[a-z0-9_]*\)(.*/  \1;/p' include/lancecompact.h
  echo 'local: *; };'
} >"$exports"
linker="-Wl,-soname,liblancecompact.so -Wl,--no-undefined-version '-Wl,--version-script=$exports'"

# Google's client imports gRPC, whose trace pages would stop the linker from dropping unused methods: 13 MB of them.
set -- -trimpath -buildvcs=false -tags grpcnotrace
CGO_ENABLED=1 "$go" build "$@" -buildmode=c-shared -ldflags "-s -w -extldflags \"$linker\"" \
  -o "$out/liblancecompact.so" ./capi
rm -f "$out/liblancecompact.h" # cgo's own header; the contract is include/lancecompact.h
CGO_ENABLED=0 "$go" build "$@" -ldflags "-s -w" -o "$out/lancecompact" ./core/cmd/lancecompact
