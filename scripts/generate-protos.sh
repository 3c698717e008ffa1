#!/usr/bin/env bash
# Regenerates core/internal/pb from protos/. Needs protoc; the output is committed.
set -euo pipefail
cd "$(dirname "$0")/.."
GOBIN="$PWD/build/tools" go install google.golang.org/protobuf/cmd/protoc-gen-go
protoc --plugin=build/tools/protoc-gen-go --proto_path=protos \
  --go_out=core/internal/pb --go_opt=paths=source_relative protos/*.proto
