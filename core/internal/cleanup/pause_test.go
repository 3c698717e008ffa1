package cleanup

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALongHistoryIsCleanedOnlyNowAndThen(t *testing.T) {
	root := t.TempDir()
	for number := range uint64(90) {
		commit(t, root, version(number+1, "a"))
	}
	isDue := func(options Options) bool {
		_, _, err := RunIfDue(t.Context(), open(t, root, nil), options, ignore)
		if err != nil {
			require.ErrorIs(t, err, ErrNotDue)
		}
		return err == nil
	}
	moveRecord := func(by time.Duration) {
		var last lastCleanup
		stored, err := os.ReadFile(filepath.Join(root, lastCleanupPath))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(stored, &last))
		last.Began = last.Began.Add(by)
		stored, err = json.Marshal(last)
		require.NoError(t, err)
		write(t, root, lastCleanupPath, stored)
	}
	byAge, byCount := Options{OlderThan: new(95 * day)}, Options{RetainVersions: new(int64(80))}
	assert.True(t, isDue(byAge))
	commit(t, root, version(91, "a"))
	assert.False(t, isDue(byAge))
	assert.True(t, isDue(Options{OlderThan: new(95 * day), DeleteUnverified: new(true)}))
	moveRecord(-longestPause)
	assert.True(t, isDue(byAge))
	moveRecord(time.Hour)
	assert.True(t, isDue(byAge), "after a record from the future")
	write(t, root, lastCleanupPath, []byte("{"))
	assert.True(t, isDue(byAge), "after a damaged record")

	assert.True(t, isDue(byCount))
	assert.False(t, isDue(byCount))
	commit(t, root, version(92, "a"))
	assert.True(t, isDue(byCount))
	assert.Len(t, versionsOf(t, root), 80)

	assert.True(t, isDue(latestOnly))
	assert.True(t, isDue(latestOnly), "with a short history")
}

func TestAPauseIsASmallPartOfTheAge(t *testing.T) {
	for want, options := range map[time.Duration]Options{
		day:           {},
		time.Hour:     {OlderThan: new(14 * time.Hour), RetainVersions: new(int64(5))},
		2 * day / 14:  {OlderThan: new(90 * day), KeepOne: new(day)},
		7 * day / 14:  {Policy: []Rule{{RuleKeepOne, day, 7 * day}, {RuleRemoveAll, 0, 30 * day}}},
		10 * day / 14: {OlderThan: new(time.Hour), leastAge: 10 * day},
	} {
		assert.Equal(t, Due{IfSame: time.Time{}.Add(want), IfChanged: time.Time{}.Add(want)}, options.dueAfter(lastCleanup{}, 2))
		assert.Equal(t, time.Time{}.Add(day), options.dueAfter(lastCleanup{}, 1).IfSame, "with no old version left")
	}
	assert.False(t, (&Options{OlderThan: new(time.Duration(0))}).mayPause())
}
