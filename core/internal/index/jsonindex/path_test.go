package jsonindex

import (
	"bytes"
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/jsonb"
)

func FuzzAPathFindsPartOfADocumentOrFails(f *testing.F) {
	document, err := hex.DecodeString("40000001100000015000001b6140000001100000005000000f400000011000000120000002625002")
	require.NoError(f, err)
	for _, path := range []string{"a", `$.a."".b`, "$.a[0]", `$["a"]`, "$.[", ""} {
		f.Add(path, document)
		f.Add(path, document[:len(document)-3])
	}
	f.Fuzz(func(t *testing.T, text string, document []byte) {
		path, err := parsePath(text)
		var found jsonb.Value
		if err == nil {
			found, err = path.find(document)
		}
		if err != nil {
			require.Contains(t, []errs.Kind{errs.Corrupt, errs.Unsupported, errs.Invalid}, errs.KindOf(err))
		} else {
			require.True(t, bytes.Contains(document, found.Data))
		}
	})
}
