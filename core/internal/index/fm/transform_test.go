package fm

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzATextComesBackFromItsTree(f *testing.F) {
	for _, text := range []string{"", "banana", "abababababababababababababababababababab", strings.Repeat("to be or not ", 99), "\x00\xff\x01"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if damaged := parseTopology(data); len(damaged) > 0 {
			damaged.decode(0, make([]byte, 9), make([]byte, 9))
		}
		var d documents
		var s workspace
		d.add(0, data)
		d.add(1, data)
		text := append(d.text, terminator)
		_, counts := s.transformText(text)
		require.True(t, slices.IsSortedFunc(s.suffixes, func(a, b int32) int { return bytes.Compare(text[a:], text[b:]) }))
		built := newTree(counts)
		built.encode(s.transform, s.spare, counts)
		read := parseTopology(built.topology())
		for i := range read {
			read[i].words = built[i].words
		}
		require.True(t, read.decode(0, s.transform, s.spare) && s.invert())
		require.Equal(t, d.text, s.spare[:len(d.text)])
	})
}
