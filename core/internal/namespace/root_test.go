package namespace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/store/connect"
)

func TestPatterns(t *testing.T) {
	id := strings.Split("team/eu/events", "/")
	for _, pattern := range []Pattern{"events", "ev*", "eu", "eu/", "/team", "./team/eu", "team/*/events.lance", "**/events", "team.eu.*", "{a,team}"} {
		assert.True(t, pattern.Matches(id), pattern)
	}
	for _, pattern := range []Pattern{"event", "/eu", "eu/events", "team/events", "Team", "team/eu/events/x"} {
		assert.False(t, pattern.Matches(id), pattern)
	}
	for _, pattern := range []Pattern{"", "/", "[a", "{a"} {
		assert.Error(t, pattern.Check(), pattern)
	}
}

func TestManyFoldersWithoutTablesAreSearchedOnlyNowAndThen(t *testing.T) {
	folder := t.TempDir()
	addTable := func(path string) {
		require.NoError(t, os.MkdirAll(filepath.Join(folder, path, "_versions"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, path, "_versions", "1.manifest"), nil, 0o600))
	}
	for day := range 2 * barrenListings {
		require.NoError(t, os.MkdirAll(filepath.Join(folder, "parquet", fmt.Sprint(day)), 0o700))
	}
	addTable("db/first")
	root, err := FolderRoot(folder, connect.Config{}, "", Filter{})
	require.NoError(t, err)
	count := func() int {
		found, err := root.Scan(t.Context(), func(message string) { t.Error(message) })
		require.NoError(t, err)
		return len(found)
	}
	assert.Equal(t, 1, count())
	for _, path := range []string{"db/second", "new/third", "parquet/7/fourth"} {
		addTable(path)
	}
	assert.Equal(t, []int{3, 3, 4, 4}, []int{count(), count(), count(), count()})
}
