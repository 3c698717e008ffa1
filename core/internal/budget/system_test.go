package budget

import (
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/stretchr/testify/assert"
)

func TestTheDefaultLimitIsHalfOfTheTightest(t *testing.T) {
	none := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	assert.EqualValues(t, 256<<20, halfOfLeast(memlimit.Limit(512<<20), memlimit.Limit(24<<30)))
	assert.EqualValues(t, 12<<30, halfOfLeast(none, memlimit.Limit(24<<30)))
	assert.EqualValues(t, 4<<20, halfOfLeast(memlimit.Limit(1<<20)))
}
