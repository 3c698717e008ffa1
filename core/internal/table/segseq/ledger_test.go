package segseq

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// These are stored formats: every later release must read them.
const (
	storedLedger = `{"format":1,"version":7,"enforce":true,"indexes":{"gone":{"max_segment_seq":2},` +
		`"ix":{"max_segment_seq":5,"segments":{"12345678-1234-1234-1234-123456789012":4}}}}`
	storedMark = "_lancecompact/segment_seq/v1/ed171375d0bf81eaa5512140c3a29b8ffcb06a3337176fb28843c2cf7351bfff/00000000000000000005"
)

func assertKind(t *testing.T, err error, kind errs.Kind, text string) {
	t.Helper()
	if assert.ErrorContains(t, err, text) {
		assert.Equal(t, kind, errs.KindOf(err), "%v", err)
	}
}

func TestStoredNumbersAreRead(t *testing.T) {
	read, err := decodeLedger(storedLedger)
	require.NoError(t, err)
	assert.EqualValues(t, 4, read.numberOf("ix", "12345678-1234-1234-1234-123456789012"))
	written, err := json.Marshal(read)
	require.NoError(t, err)
	assert.Equal(t, storedLedger, string(written))
	assert.Equal(t, storedMark, markPath("ix", 5))
}

func TestADamagedLedgerNamesTheRepair(t *testing.T) {
	for _, change := range [][2]string{
		{storedLedger, ""}, {storedLedger, "null"}, {`"indexes"`, `"other"`}, {`:5,`, `:3,`}, {`:4}`, `:0}`},
		{`{"max_segment_seq":2}`, `null`}, {`12345678-`, `x`}, {`:4}`, `:4,"12345678-1234-1234-1234-123456789013":4}`},
	} {
		_, err := decodeLedger(strings.Replace(storedLedger, change[0], change[1], 1))
		assertKind(t, err, errs.Corrupt, "lancecompact index repair")
	}
	_, err := decodeLedger(`{"format":2,"indexes":[]}`)
	assertKind(t, err, errs.Unsupported, "needs a newer lancecompact")
}

func FuzzLedger(f *testing.F) {
	f.Add(storedLedger)
	f.Fuzz(func(t *testing.T, text string) {
		read, err := decodeLedger(text)
		if err != nil {
			require.Contains(t, []errs.Kind{errs.Corrupt, errs.Unsupported}, errs.KindOf(err))
			return
		}
		written, err := json.Marshal(read)
		require.NoError(t, err)
		again, err := decodeLedger(string(written))
		require.NoError(t, err)
		require.Equal(t, read, again)
	})
}
