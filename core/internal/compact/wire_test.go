package compact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// These are stored formats: every later release must read them.
const (
	storedHeader   = `"format":1,"read_version":2,"options":{"target_rows_per_fragment":9}`
	storedFile     = `"fields":[0],"column_indices":[0],"file_major_version":2,"file_minor_version":2,"file_size_bytes":400`
	storedFragment = `{"id":1,"files":[{"path":"a.lance",` + storedFile + `}],"physical_rows":5,` +
		`"deletion_file":{"read_version":1,"id":18446744073709551615,"num_deleted_rows":2}}`
	// storedAddresses is rows 0, 2 and 4 of fragment 1.
	storedAddresses = "AQAAAAAAAAABAAAAOjAAAAEAAAAAAAIAEAAAAAAAAgAEAA=="
	storedPlan      = `{` + storedHeader + `,"tasks":[{"fragments":[` + storedFragment + `]}]}`
	storedTask      = `{` + storedHeader + `,"task":{"fragments":[` + storedFragment + `]}}`
	storedResult    = `{` + storedHeader + `,"metrics":{"fragments_removed":1,"fragments_added":1,"files_removed":2,"files_added":1},` +
		`"original_fragments":[` + storedFragment + `],"new_fragments":[{"id":0,"files":[{"path":"b.lance",` + storedFile +
		`}],"physical_rows":3,"row_ids":"CgQKAhAD"}],"row_addrs":"` + storedAddresses + `","field_types":{"0":"int64"}}`
	storedRepack = `{` + storedHeader + `,"metrics":{"fragments_removed":0,"fragments_added":0,"files_removed":2,"files_added":1},` +
		`"original_fragments":[` + storedFragment + `],"new_fragments":[{"id":0,"files":[{"path":"b.lance",` + storedFile +
		`}],"physical_rows":5}],"row_addrs":null,"field_types":{"0":"int64"},"repack_fields":[0]}`
)

func reencode[T encoder](t *testing.T, data string, decode func([]byte) (T, error)) string {
	t.Helper()
	value, err := decode([]byte(data))
	if err != nil {
		require.Contains(t, []errs.Kind{errs.Invalid, errs.Unsupported}, errs.KindOf(err))
		return ""
	}
	encoded, err := travel(t, value, decode).Encode()
	require.NoError(t, err)
	return string(encoded)
}

func TestStoredJSONIsRead(t *testing.T) {
	assert.Equal(t, storedPlan, reencode(t, storedPlan, DecodePlan))
	assert.Equal(t, storedTask, reencode(t, storedTask, DecodeTask))
	assert.Equal(t, storedResult, reencode(t, storedResult, DecodeResult))
	assert.Equal(t, storedRepack, reencode(t, storedRepack, DecodeResult))
	assert.Empty(t, reencode(t, strings.Replace(storedRepack, `"repack_fields":[0]`, `"repack_fields":[1]`, 1), DecodeResult))
	assert.Empty(t, reencode(t, storedTask, DecodePlan))
	assert.Empty(t, reencode(t, storedPlan, DecodeTask))
	assert.Empty(t, reencode(t, storedTask, DecodeResult))
}

func TestBadResultsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{`"format":1`, `"format":0`, "is missing"},
		{`"read_version":2`, `"read_version":"x"`, "read_version"},
		{`fragment":9`, `fragment":0`, "at least 1"},
		{`"physical_rows":5`, `"physical_rows":6`, "hold 4 rows, but its new ones 3"},
		{`"num_deleted_rows":2`, `"num_deleted_rows":7`, "out of range"},
		{`b.lance`, `../b.lance`, "not the name of a new data file"},
		{`b.lance`, `.lance`, "not the name of a new data file"},
		{`"id":0`, `"id":8`, "no id"},
		{`CgQKAhAD`, `CgQKAhAE`, "4 values are given for 3 rows"},
		{storedAddresses, "", "row_addrs"},
		{storedAddresses, "AQAAAAAAAAABAAAAOjAAAAEAAAAAAAEAEAAAAAAAAgA=", "does not have the live rows of fragment 1"},
		{storedFragment, storedFragment + "," + storedFragment, "repeated"},
	} {
		_, err := DecodeResult([]byte(strings.Replace(storedResult, c[0], c[1], 1)))
		assertKind(t, err, errs.Invalid, c[2])
	}
	_, err := DecodeResult([]byte(`{"format":2,"options":{"new":1}}`))
	assertKind(t, err, errs.Unsupported, "needs a newer lancecompact")
}

func FuzzJSON(f *testing.F) {
	f.Add(storedPlan)
	f.Add(storedTask)
	f.Add(storedResult)
	f.Add(storedRepack)
	f.Add(`{"format":1,"read_version":1,"tasks":[],"options":{"memory_limit":"1.5GiB","excluded_fragment_ids":[1],"compaction_mode":"auto"}}`)
	f.Fuzz(func(t *testing.T, data string) {
		reencode(t, data, DecodePlan)
		reencode(t, data, DecodeTask)
		reencode(t, data, DecodeResult)
	})
}
