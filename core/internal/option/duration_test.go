package option

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBareNumbers(t *testing.T) {
	for text, want := range map[string]bool{
		"7": true, " 7 ": true, "0.5": true, "1e3": true, "1e999": true, "0": false, "0.0": false, "7s": false, "1h 30m": false,
	} {
		_, err := ReadTime(text, 0)
		assert.Equal(t, []bool{want, want}, []bool{IsBareNumber(text), err != nil}, text)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "0.5": time.Second / 2, "1e-06": time.Microsecond, "1209600s": 14 * day, "14days": 14 * day,
		"1h30m": 90 * time.Minute, "2 weeks 1.5d": 372 * time.Hour, "1M": 2630016 * time.Second, "1e999": math.MaxInt64,
	} {
		var got, copied *time.Duration
		list := List{{Value: Period(&got)}}
		require.NoError(t, list[0].Set("age", text), text)
		require.NoError(t, list.CopyTo(List{{Value: Period(&copied)}}))
		assert.Equal(t, []time.Duration{want, want}, []time.Duration{*got, *copied}, text)
	}
}
