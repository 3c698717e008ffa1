package batch

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/codec"
)

// HintPrefix starts the metadata keys of hints.
const HintPrefix = "lance-encoding:"

// Hints is a field's lance-encoding: metadata. As in stock Lance, a value that does not parse is ignored.
type Hints struct {
	// Fingerprint is equal for fields that ask for the same encodings.
	Fingerprint string

	Scheme codec.Scheme
	Level  int
	// Raw turns every codec off.
	Raw  bool
	FSST bool
	// Layout is "miniblock", "fullzip", or empty to choose by the values' size.
	Layout string
	// Split is "on", "off", or empty to split floats only.
	Split        string
	RunThreshold float64
	ChunkBytes   int

	DictionaryDivisor int
	DictionaryRatio   float64
	DictionaryScheme  codec.Scheme
	DictionaryLevel   int
}

func parseHints(metadata map[string][]byte) Hints {
	word := func(key string) string { return strings.ToLower(string(metadata[HintPrefix+key])) }
	number := func(key string, fallback, low, high float64) float64 {
		if n, err := strconv.ParseFloat(word(key), 64); err == nil && n >= low && n <= high {
			return n
		}
		return fallback
	}
	h := Hints{
		Fingerprint:       HintFingerprint(metadata),
		Scheme:            SchemeNamed(word("compression")),
		Level:             int(number("compression-level", 0, -1<<20, 1<<20)),
		Raw:               word("compression") == "none",
		FSST:              word("compression") == "fsst",
		Layout:            word("structural-encoding"),
		Split:             word("bss"),
		RunThreshold:      number("rle-threshold", 1, 0, 1<<20),
		ChunkBytes:        int(number("minichunk-size", 4<<10, 1, 1<<26)),
		DictionaryDivisor: int(number("dict-divisor", 2, 1, 1<<62)),
		DictionaryRatio:   number("dict-size-ratio", 0.8, 0, 1),
		DictionaryScheme:  codec.LZ4,
		DictionaryLevel:   int(number("dict-values-compression-level", 0, -1<<20, 1<<20)),
	}
	if name := word("dict-values-compression"); name != "" {
		h.DictionaryScheme = SchemeNamed(name)
	}
	return h
}

// SchemeNamed returns codec.None for a name that it does not know.
func SchemeNamed(name string) codec.Scheme {
	switch name {
	case "lz4":
		return codec.LZ4
	case "zstd":
		return codec.Zstd
	}
	return codec.None
}

// HintFingerprint leaves out the two keys that choose a column's kind, not its encoding.
func HintFingerprint(metadata map[string][]byte) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if name, ok := strings.CutPrefix(key, HintPrefix); ok && name != "packed" && name != "blob" {
			text.WriteString(name + "=" + string(metadata[key]) + "\n")
		}
	}
	return text.String()
}
