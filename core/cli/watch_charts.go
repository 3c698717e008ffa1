package cli

import (
	"fmt"
	"strings"

	"github.com/lancecompact/lancecompact/core"
)

const chartWidth, chartHeight = 120.0, 24.0

// chart gives each sample the same width, and draws from zero up to the largest value.
func chart(history []core.TableSample, value func(core.TableSample) int64, draw func(left, width, top float64) string) string {
	most := int64(1)
	for _, sample := range history {
		most = max(most, value(sample))
	}
	var path strings.Builder
	width := chartWidth / float64(len(history))
	for i, sample := range history {
		path.WriteString(draw(float64(i)*width, width, chartHeight-(chartHeight-2)*float64(value(sample))/float64(most)))
	}
	return path.String()
}

func fragmentLine(history []core.TableSample) string {
	return strings.Replace(chart(history, func(s core.TableSample) int64 { return s.Fragments }, func(left, width, top float64) string {
		return fmt.Sprintf("L%.1f %.1fh%.1f", left, top, width)
	}), "L", "M", 1)
}

func writtenBars(history []core.TableSample) string {
	return chart(history, func(s core.TableSample) int64 { return s.BytesWritten }, func(left, width, top float64) string {
		return fmt.Sprintf("M%.1f %gV%.1fh%.1fV%gz", left, chartHeight, top, min(8, 0.8*width), chartHeight)
	})
}
