#!/bin/sh
# Measures the manual's figures of speed, one after another. It takes about an hour, and 30 GB in build/bench.
set -u
cd "$(dirname "$0")/.."
failed=0
measure() {
  printf '\n## make %s ARGS="%s"\n\n' "$1" "$2"
  make --silent "$1" ARGS="$2" || failed=1
}
measure bench "--rounds 2"
measure bench-upkeep "--rounds 24"
measure bench-lake "pass"
measure bench-lake "pass --indexed"
measure bench-lake "pass --store s3"
measure bench "sorts --rounds 2"
measure bench-sorted ""
measure bench-s3 "--rounds 2"
measure bench "trickle embeddings scalars indexed btree sort_indexed --scale 10 --rounds 2 --alone"
measure bench-cluster "--rounds 2"
measure bench-costs ""
measure bench-java "--rounds 2"
measure bench-ray "scalars --rounds 2"
measure bench-ray "database --rounds 1"
measure bench "types languages --rounds 1"
measure bench-peers "--rounds 1"
measure bench-lake "idle --seconds 120"
exit $failed
