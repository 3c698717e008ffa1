package option

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestStringsAsUsersTypeThem(t *testing.T) {
	for text, want := range map[string][]string{
		"": {}, " [] ": {}, "a": {"a"}, " a ,b desc, ": {"a", "b desc"}, "`a,b`.c,d": {"`a,b`.c", "d"}, `["a,b", "é"]`: {"a,b", "é"},
		"`a": nil, "['a']": nil, `[""]`: nil, "[1]": nil,
	} {
		var got []string
		assert.Equal(t, want == nil, Strings(&got).parse(text) != nil, text)
		assert.Equal(t, want, got, text)
	}
}

func FuzzStrings(f *testing.F) {
	f.Add("`a,b`.c, d desc")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second []string
		if Strings(&first).parse(text) == nil && utf8.ValidString(text) {
			written, _ := Strings(&first).Text()
			assert.NoError(t, Strings(&second).parse(written))
			assert.Equal(t, first, second)
		}
	})
}
