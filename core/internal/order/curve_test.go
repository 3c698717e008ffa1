package order

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCurveStepsToANeighbourAndMissesNoCell(t *testing.T) {
	const side = 8
	for axes, cells := 2, side*side; axes <= mostCurveKeys; axes, cells = axes+1, cells*side {
		// The curve starts in a corner, and fills each cube there before it leaves.
		path := make([][]uint32, cells)
		for cell := range cells {
			var point []uint32
			for rest := cell; len(point) < axes; rest /= side {
				point = append(point, uint32(rest%side))
			}
			path[distanceAlong(slices.Clone(point))] = point
		}
		for i, point := range path[1:] {
			var steps uint32
			for axis, at := range point {
				steps += max(at, path[i][axis]) - min(at, path[i][axis])
			}
			require.EqualValues(t, 1, steps, "%d axes, step %d", axes, i)
		}
	}
}

func TestEndedValuesSortAsTheyDidWhateverFollows(t *testing.T) {
	values := [][]byte{{}, {0}, {0, 0}, {0, 1}, {0, 255}, {1}, {1, 0}, {255}, {255, 0}}
	for i, value := range values[1:] {
		require.Negative(t, bytes.Compare(append(appendEnded(nil, values[i]), 255), append(appendEnded(nil, value), 0)), "%v", value)
	}
}
