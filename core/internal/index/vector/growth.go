package vector

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

const (
	// A model is trained again once its partitions are this many times their size. The whole index is encoded
	// each time, so this is what spreads the cost over the rows that came since.
	recordedGrowth = 2
	// An index that records no size may have the partitions that its user chose. It gets as much room as in stock Lance.
	assumedGrowth = 4
	// leastOutgrown is the mean partition below which a search gains nothing from more.
	leastOutgrown = 2048
)

func isOutgrown(ctx context.Context, segments []*segment.Segment, liveRows, missingRows uint64) (bool, error) {
	if liveRows < leastOutgrown {
		return false, nil
	}
	s, err := settingsOf(ctx, segments[0])
	if err != nil {
		return false, err
	}
	partitions, err := countPartitions(ctx, segments[0])
	if err != nil || !s.outgrows(partitions, int(liveRows)) {
		return false, err
	}
	// Rows without a vector give no further partitions, and must not have the index trained again and again.
	vectors := int(missingRows)
	for _, each := range segments {
		stored, err := each.CountRows(ctx, codesFile)
		if err != nil {
			return false, err
		}
		vectors += stored
	}
	return s.outgrows(partitions, min(vectors, int(liveRows))), nil
}

func (s *settings) outgrows(partitions, vectors int) bool {
	wanted, growth := s.plannedPartitions(float64(vectors)), recordedGrowth
	if s.quantizer == "PQ" {
		wanted = min(wanted, vectors/leastProductPartition)
	}
	if s.partitionRows == 0 {
		growth = assumedGrowth
	}
	return wanted >= growth*partitions && vectors >= leastOutgrown*partitions
}

func countPartitions(ctx context.Context, s *segment.Segment) (int, error) {
	main, err := s.Open(ctx, mainFile)
	if err != nil {
		return 0, err
	}
	defer main.Close()
	stored, err := readPartitions(main)
	if err != nil {
		return 0, err
	}
	return max(1, stored.count()), nil
}
