package compact

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

func TestOptionsParse(t *testing.T) {
	assert.Equal(t, &Options{
		TargetBytesPerFragment: new(int64(3 << 29)), MaxSourceBytes: new(int64(2_000_000)), MemoryLimit: new(int64(64 << 20)),
		MaxBytesPerFile: new(int64(math.MaxInt64)), MaterializeDeletions: new(false), MaterializeDeletionsThreshold: new(0.0),
		ExcludedFragmentIDs: []uint32{1, 7}, CompactionMode: new(modeTryCopy), DataStorageVersion: new("2.2"),
	}, options(t,
		"target_bytes_per_fragment=1.5GiB", "max_source_bytes=2 MB", "memory_limit=64m", "max_bytes_per_file=18446744073709551615",
		"materialize_deletions=False", "materialize_deletions_threshold=0", "excluded_fragment_ids=7, 1,7",
		"compaction_mode=TRY_BINARY_COPY", "data_storage_version=stable",
	))
}

func TestBadOptionsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"target_rows", "5", `"target_rows"; did you mean "target_rows_per_fragment"?`},
		{"materialise_deletions", "true", `did you mean "materialize_deletions"?`},
		{"num-threads", "1", `did you mean "num_threads"?`},
		{"target_rows_per_fragment", "0", "target_rows_per_fragment: it must be at least 1"},
		{"max_source_rows", "-3", "at least 1"},
		{"max_source_rows", "1.5", "whole number"},
		{"max_source_rows", "99999999999999999999", "64 bits"},
		{"num_threads", "100000", "at most 4096"},
		{"memory_limit", "1KB", "at least"},
		{"max_bytes_per_file", "3 parsecs", "such as"},
		{"materialize_deletions", "yes", "true or false"},
		{"materialize_deletions_threshold", "NaN", "a number"},
		{"excluded_fragment_ids", "1,x", `"x" is no fragment id`},
		{"commit_interval", "soon", "such as 90s"},
		{"max_duration", "-1s", "not negative"},
		{"compaction_mode", "fast", "one of auto, reencode"},
		{"data_storage_version", "3", "use 2.0, 2.1 or 2.2"},
	} {
		var set Options
		assertKind(t, set.Set(c[0], c[1]), errs.Invalid, c[2])
		assert.Zero(t, set)
	}
	assert.EqualError(t, new(Options).Set("colour", ""), `unknown compaction option "colour"`)
	assertKind(t, new(Options).Set("data_storage_version", "legacy"), errs.Unsupported, "0.1")
}

func TestTheCallBeatsTheConfigBeatsTheDefault(t *testing.T) {
	config := map[string]string{
		configPrefix + "target_rows_per_fragment": "broken", configPrefix + "max_source_rows": "7",
		configPrefix + "num_threads": "3", configPrefix + "from_the_future": "1", configPrefix + "max_overlays_per_fragment": "none",
	}
	resolved, err := options(t, "target_rows_per_fragment=5").Resolve(config)
	require.NoError(t, err)
	assert.EqualValues(t, 5, *resolved.TargetRowsPerFragment)
	assert.EqualValues(t, 7, *resolved.MaxSourceRows)
	assert.EqualValues(t, 2<<30, *resolved.TargetBytesPerFragment)
	assert.Nil(t, resolved.NumThreads)

	_, err = new(Options).Resolve(config)
	assertKind(t, err, errs.Invalid, `"broken" for the table's config key lance.compaction.target_rows_per_fragment`)
	_, err = (&Options{BatchSize: new(int64(0))}).Resolve(nil)
	assertKind(t, err, errs.Invalid, "batch_size")
}

func TestEveryFieldIsAnOption(t *testing.T) {
	assert.Len(t, new(Options).all(), reflect.TypeFor[Options]().NumField())
}

func TestOptionsTravelAsJSON(t *testing.T) {
	sent := options(t, "memory_limit=1GB", "excluded_fragment_ids=2,3", "materialize_deletions_threshold=1e-9", "data_storage_version=2.0",
		"commit_interval=1m500ms")
	data, err := json.Marshal(sent)
	require.NoError(t, err)
	assert.JSONEq(t, `{"commit_interval":60.5,"memory_limit":1000000000,"excluded_fragment_ids":[2,3],"materialize_deletions_threshold":1e-9,"data_storage_version":"2.0"}`, string(data))
	received := new(Options)
	require.NoError(t, json.Unmarshal(data, received))
	assert.Equal(t, sent, received)
}
