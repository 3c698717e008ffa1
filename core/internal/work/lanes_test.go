package work

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLanesTakeTheNeediestButLetNobodyOvertake(t *testing.T) {
	lanes, release := NewLanes(0, 1), make(chan struct{})
	var needs, shares []float64
	turn := func(need float64) Turn {
		return Turn{Need: need, Run: func(share float64) { needs, shares = append(needs, need), append(shares, share) }}
	}
	lanes.Add([]Turn{{Run: func(float64) { <-release }}})
	lanes.Add([]Turn{turn(1), turn(3), turn(2)})
	lanes.Add([]Turn{turn(9)})
	close(release)
	lanes.Wait()
	assert.Equal(t, []float64{3, 2, 1, 9}, needs)
	assert.Equal(t, []float64{1. / 4, 1. / 3, 1. / 2, 1}, shares)
}

func TestSmallTurnsPassLargeOnes(t *testing.T) {
	lanes, release, ended := NewLanes(1, 1), make(chan struct{}), make(chan string, 3)
	large := Turn{Need: 9, IsLarge: true, Run: func(float64) { <-release; ended <- "large" }}
	lanes.Add([]Turn{large, large, {Run: func(float64) { ended <- "small"; close(release) }}})
	lanes.Wait()
	assert.Equal(t, []string{"small", "large", "large"}, []string{<-ended, <-ended, <-ended})
}
