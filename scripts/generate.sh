#!/bin/sh
# Usage: generate.sh [--check]. Makes the generated files again: core/internal/pb, the assembly, the tables of
# characters and stop words, and the manual's tables of options. They are committed. With --check, it changes nothing,
# and fails if they come out differently.
set -eu
cd "$(dirname "$0")/.."
root=$PWD
go=${GO:-go}
python=$root/.venv/bin/python
"$python" scripts/generate_version.py "$@"
"$go" run -tags=grpcnotrace ./scripts/optiontables "$@"
protoc=$("$python" tests/tools/releases.py grpcio-tools==1.86.0)
GOBIN="$root/build/tools" "$go" install google.golang.org/protobuf/cmd/protoc-gen-go

if [ "${1:-}" = --check ]; then
  copy=$(mktemp -d)
  trap 'rm -rf "$copy"' EXIT
  cp -R core protos go.mod go.sum "$copy"
  cd "$copy"
fi
rm -f core/internal/pb/*.pb.go
"$protoc" -m grpc_tools.protoc --plugin="$root/build/tools/protoc-gen-go" --proto_path=protos \
  --go_out=core/internal/pb --go_opt=paths=source_relative protos/*.proto
"$go" generate ./core/...
if [ "$PWD" = "$root" ]; then
  # This takes minutes, so --check leaves it to the tests, which compare the tokenisers with stock's.
  for table in characters stop_words; do
    PYTHONPATH=tests/tools "$python" "scripts/generate_$table.py" >"build/$table.txt"
    mv "build/$table.txt" core/internal/index/analysis/
  done
elif ! diff -rq "$root/core" core; then
  echo "generated files are out of date: run make generate" >&2
  exit 1
fi
