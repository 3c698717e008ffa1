package file

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/codec"
)

const hintPrefix = "lance-encoding:"

// hints is a field's lance-encoding: metadata. As in stock Lance, a value that does not parse is ignored.
type hints struct {
	// fingerprint is equal for fields that ask for the same encodings.
	fingerprint string

	scheme codec.Scheme
	level  int
	// raw turns every codec off.
	raw  bool
	fsst bool
	// layout is "miniblock", "fullzip", or empty to choose by the values' size.
	layout string
	// split is "on", "off", or empty to split floats only.
	split        string
	runThreshold float64
	chunkBytes   int

	dictionaryDivisor int
	dictionaryRatio   float64
	dictionaryScheme  codec.Scheme
	dictionaryLevel   int
}

func parseHints(metadata map[string][]byte) hints {
	word := func(key string) string { return strings.ToLower(string(metadata[hintPrefix+key])) }
	number := func(key string, fallback, low, high float64) float64 {
		if n, err := strconv.ParseFloat(word(key), 64); err == nil && n >= low && n <= high {
			return n
		}
		return fallback
	}
	h := hints{
		fingerprint:       hintFingerprint(metadata),
		scheme:            schemeNamed(word("compression")),
		level:             int(number("compression-level", 0, -1<<20, 1<<20)),
		raw:               word("compression") == "none",
		fsst:              word("compression") == "fsst",
		layout:            word("structural-encoding"),
		split:             word("bss"),
		runThreshold:      number("rle-threshold", 1, 0, 1<<20),
		chunkBytes:        int(number("minichunk-size", 4<<10, 1, 1<<26)),
		dictionaryDivisor: int(number("dict-divisor", 2, 1, 1<<62)),
		dictionaryRatio:   number("dict-size-ratio", 0.8, 0, 1),
		dictionaryScheme:  codec.LZ4,
		dictionaryLevel:   int(number("dict-values-compression-level", 0, -1<<20, 1<<20)),
	}
	if name := word("dict-values-compression"); name != "" {
		h.dictionaryScheme = schemeNamed(name)
	}
	return h
}

func schemeNamed(name string) codec.Scheme {
	switch name {
	case "lz4":
		return codec.LZ4
	case "zstd":
		return codec.Zstd
	}
	return codec.None
}

// hintFingerprint leaves out the two keys that choose a column's kind, not its encoding.
func hintFingerprint(metadata map[string][]byte) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if name, ok := strings.CutPrefix(key, hintPrefix); ok && name != "packed" && name != "blob" {
			text.WriteString(name + "=" + string(metadata[key]) + "\n")
		}
	}
	return text.String()
}
