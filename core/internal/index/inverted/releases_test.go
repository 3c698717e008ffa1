package inverted

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// The older releases have no call that tokenises, so their tokens are read from an index.
func TestTokensAreThoseOfEachRelease(t *testing.T) {
	for _, version := range []string{"4.0.0", "10.0.0", "13.0.0"} {
		t.Run(version, func(t *testing.T) {
			stocktest.UseRelease(t, "pylance=="+version)
			root := t.TempDir()
			stopWords, err := json.Marshal(analysis.StopWords(analysis.TokenizerNamed("simple"), analysis.English, release.V9))
			require.NoError(t, err)
			var texts []string
			require.NoError(t, json.Unmarshal([]byte(stocktest.Run(t, `
stems = "univers emerg inter later organ past even add egg bio geo herr out inn succ gener commun sk d hop hop'".split()
endings = "s ies ied ed eed ing ingly ying y ly e al ally ity ation ational logist logy ness ive ize ence ment 's".split()
words = [stem + a + b for stem in stems for a in ["", *endings] for b in ["", *endings]] + json.loads(args[1])
texts = words + [f"{code}x{chr(code)}" for code in [*range(0xa0, 0x3400), *range(0x10000, 0x11000), *range(0x1d400, 0x1d800)]]
ds = lance.write_dataset(pa.table({"t": texts}), args[0])
for name in ("simple", "whitespace"):
    ds.create_scalar_index("t", "INVERTED", name, base_tokenizer=name, stem=name == "simple")
print(json.dumps(texts))`, root, string(stopWords))), &texts))
			reader, err := release.Parse(version)
			require.NoError(t, err)
			folders, err := filepath.Glob(root + "/_indices/*")
			require.NoError(t, err)
			require.Len(t, folders, 2)
			for _, folder := range folders {
				s := &segment.Segment{Folder: indexfile.Folder{Store: store.NewLocal(root), Path: folder[len(root)+1:]}}
				p, err := parsedParameters(t.Context(), s)
				require.NoError(t, err)
				ours := map[string]bool{}
				analyzer := analysis.New(p.analysis(reader), 1<<20, func(token []byte) uint32 {
					ours[string(token)] = true
					return 1
				})
				for _, text := range texts {
					analyzer.Append(nil, []byte(text))
				}
				theirs := tokensOf(t, s)
				for token := range theirs {
					if ours[token] {
						delete(ours, token)
						delete(theirs, token)
					}
				}
				require.Equal(t, slices.Sorted(maps.Keys(theirs)), slices.Sorted(maps.Keys(ours)), p.Tokenizer)
			}
		})
	}
}

func tokensOf(t *testing.T, s *segment.Segment) map[string]bool {
	h, err := readHead(t.Context(), s.Folder)
	require.NoError(t, err)
	tokens := map[string]bool{}
	for _, id := range h.partitions {
		p, err := openPartition(t.Context(), s.Folder, id)
		require.NoError(t, err)
		stored, err := readOnlyValue(t.Context(), p.tokens, fstColumn)
		require.NoError(t, err)
		require.NoError(t, eachToken(t.Context(), stored, p.postings.Rows, func(token []byte, _ int) { tokens[string(token)] = true }))
		p.close()
	}
	require.Greater(t, len(tokens), 10_000)
	return tokens
}
