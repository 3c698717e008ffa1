package cli

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/lancecompact/lancecompact/core"
)

const exampleConfig = "../../examples/watch/lancecompact.toml"

func TestTheExampleConfigReadsAlikeHoweverItWasSaved(t *testing.T) {
	text, err := os.ReadFile(exampleConfig)
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	require.NoError(t, err)
	for _, saved := range [][]byte{text, append([]byte("\ufeff"), text...), wide} {
		path := filepath.Join(t.TempDir(), "c.toml")
		require.NoError(t, os.WriteFile(path, saved, 0o600))
		config, err := readWatchConfig(path)
		require.NoError(t, err)
		assert.Equal(t, time.Minute, config.options.Interval)
		assert.Equal(t, 7*24*time.Hour, *config.options.Maintain.Cleanup.OlderThan)
		assert.Equal(t, []string{"scratch/", "tmp_*"}, config.roots[0].filter.Exclude)
		assert.Equal(t, map[string]string{"aws_region": "eu-west-1"}, config.roots[1].storage)
		assert.Equal(t, core.TableSettings{Pattern: "archive_*", Options: map[string]string{"skip_cleanup": "true"}}, config.options.Tables[1])
	}
}

var mistakes = map[string]string{
	"\n\nintervall = 5":                                                  "line 3, key intervall: no such key",
	"interval = 5m":                                                      "line 1, key interval: it is not valid TOML",
	"interval = 'soon'":                                                  `line 1, key interval: invalid value "soon"`,
	"listen = 'a:b:c'":                                                   "line 1, key listen: the address",
	"log_format = 3":                                                     "line 1, key log_format: it must be a string",
	"listen = 1\n# c\nlisten = 2":                                        "line 3, key listen: it is not valid TOML",
	"[defaults]\nfull = true\nolder_than = 7":                            `line 3, key defaults.older_than: it needs a unit, such as "7d"`,
	"[defaults]\n\nolder_then = '7d'":                                    `line 3, key defaults.older_then: unknown maintenance option`,
	"[defaults]\ndelete_unverified = true":                               "line 2, key defaults.delete_unverified: watch cannot",
	"\n[defaults]\nkeep_one_older_than = '3d'":                           "line 2, key defaults: keep_one_older_than needs keep_one",
	"defaults.full = 2026-01-01":                                         "line 1, key defaults.full: it must be a string, a number",
	"\n[roots]\nuri = 'a'":                                               "line 2, key roots: each must start with [[roots]]",
	"[[roots]]\nuri = 'a'\n[[roots]]\nurl = 'b'":                         "line 4, key roots.url: no such key",
	"[[roots]]\nuri = 'a'\n[[roots]]\ninclude = ['b']":                   "line 3, key roots.uri: each [[roots]] needs either",
	"[[roots]]\nuri = 'a'\n[[roots]]\n\nuri = 'ftp://b'":                 `line 5, key roots.uri: the URI scheme "ftp"`,
	"[[roots]]\nuri = 'a'\nexclude = ['[']":                              "line 3, key roots.exclude: ",
	"[[roots]]\nuri = 'a'\nolder_than = '7d'":                            "line 3, key roots.older_than: no such key",
	"roots = [\n{uri = 'a'},\n{uri = 'b', exclude = [1]},\n]":            "line 3, key roots.exclude: it must be a list of strings",
	"[[tables]]\nmatch = 'a'\n[[tables]]\nfull = true":                   "line 3, key tables.match: each [[tables]] needs a pattern",
	"[[tables]]\nmatch = 'a'\nnum_threads = 1":                           "line 3, key tables.num_threads: it bounds all",
	"[[roots]]\nuri = 'a'\n[roots.storage_options]\ntoken = ['hunter2']": "line 4, key roots.storage_options.token: it must be a string",
	"[[roots]]\nuri = 'a'\n[roots.storage_options]\ntoken = hunter2":     "line 4, key token: it is not valid TOML",
}

func TestAMistakeInAConfigHasItsLineAndKey(t *testing.T) {
	for text, want := range mistakes {
		_, err := parseWatchConfig("c.toml", []byte(text))
		if assert.ErrorContains(t, err, "c.toml, "+want, text) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func FuzzWatchConfig(f *testing.F) {
	for text := range mistakes {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		keysOf(text)
		if config, err := parseWatchConfig("c.toml", text); err != nil {
			require.Regexp(t, `^c.toml, line [1-9]`, err.Error())
			require.Equal(t, core.KindInvalid, core.KindOf(err))
		} else {
			require.NoError(t, config.options.Check())
		}
	})
}
