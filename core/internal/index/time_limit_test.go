package index

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheSecondCallIsInterrupted(t *testing.T) {
	first := TimeLimit{Deadline: time.Now()}
	second := TimeLimit{Deadline: first.Deadline, IsSecond: true}
	assert.NoError(t, first.run(t.Context(), context.Context.Err))
	assert.ErrorIs(t, second.run(t.Context(), context.Context.Err), errOutOfTime)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, second.run(cancelled, context.Context.Err), context.Canceled)

	asked := OptimizeOptions{NumIndicesToMerge: new(5)}
	assert.Equal(t, OptimizeOptions{NumIndicesToMerge: new(1), MaxRowsPerSegment: new(int64(pieceRows))}, first.narrow(asked))
	assert.Equal(t, asked, second.narrow(asked))
}
