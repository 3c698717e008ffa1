#!/bin/sh
# Usage: build.sh DIR [library|command]. Builds both into DIR unless one is named, with the notices of what they link.
set -eu
go=${GO:-go}
if ! command -v "$go" >/dev/null; then
  echo "building lancecompact needs Go and a C compiler, and '$go' is not on the PATH" >&2
  exit 1
fi
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

. scripts/platform.sh
only=${2:-}

# Google's client imports gRPC, whose trace pages would stop the linker from dropping unused methods: 13 MB of them.
set -- -trimpath -buildvcs=false -tags grpcnotrace
if [ "$only" != command ]; then
  # The library exports the header's functions and nothing else.
  linker=$(sed -n 's/^[a-z].*[ *]\(lancecompact_[a-z0-9_]*\)(.*/\1/p' include/lancecompact.h | library_flags "$out/exports.map")
  CGO_ENABLED=1 "$go" build "$@" -buildmode=c-shared -ldflags "-s -w -extldflags \"$linker\"" -o "$out/$library" ./capi
  rm -f "$out/liblancecompact.h" # cgo's own header; the contract is include/lancecompact.h
fi
if [ "$only" != library ]; then
  CGO_ENABLED=0 "$go" build "$@" -ldflags "-s -w" -o "$out/lancecompact" ./core/cmd/lancecompact
fi
sh scripts/notices.sh "$@" >"$out/THIRD_PARTY_NOTICES.txt"
