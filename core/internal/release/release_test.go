package release

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVersionsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"4": "4", "4.0.0": "4", " v7.1 \n": "7.1", "0.38.3": "0.38", "15.0.0-beta.10": "15", "15.0.0b1": "15",
		"pylance==14.0.2": "14", "Lance 10": "10",
	} {
		got, err := Parse(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got.String())
	}
	for text, cause := range map[string]string{
		"": "not a version", "newest": "not a version", "-4": "not a version", "4,0": "not a version",
		"lancedb 0.37.1": "not a version", "0.42.1": "not that of LanceDB", "0": "no release",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestOldestIgnoresUnknown(t *testing.T) {
	require.Equal(t, V0_38, Oldest(Unknown, V4, V0_38))
	require.Equal(t, Unknown, Oldest(Unknown))
}

func FuzzParse(f *testing.F) {
	f.Add("15.0.0-beta.1")
	f.Fuzz(func(t *testing.T, text string) {
		if version, err := Parse(text); err == nil {
			again, err := Parse(version.String())
			require.NoError(t, err)
			require.Equal(t, version, again)
		}
	})
}
