package rowscan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAFragmentAboveAWorkersShareIsCut(t *testing.T) {
	const million = 1 << 20
	shares := func(workers int, sizes ...uint64) (lengths []int) {
		rows := new(Rows)
		for _, size := range sizes {
			rows.Fragments = append(rows.Fragments, Fragment{Rows: size, Live: size})
		}
		for _, part := range rows.Shares(workers) {
			lengths = append(lengths, part.To-part.From)
		}
		assert.GreaterOrEqual(t, len(rows.groupShares(workers, million)), min(workers, len(lengths)))
		return lengths
	}
	assert.Equal(t, []int{million}, shares(1, million))
	assert.Equal(t, []int{million / 4, million / 4, million / 4, million / 4}, shares(4, million))
	assert.Equal(t, []int{million, million}, shares(2, million, million))
	assert.Equal(t, []int{million / 2, million / 2, 10}, shares(2, million, 10))
	assert.Equal(t, []int{1000}, shares(8, 1000))
}
