package cli

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/lancecompact/lancecompact/core"
)

const (
	redrawInterval = 100 * time.Millisecond
	eraseLine      = "\r\x1b[K"
	minBarWidth    = 10
	maxBarWidth    = 40
)

// showProgress draws a bar if standard error is a terminal and there is one table, until erase is called.
// Drawing has its own goroutine, so that a stalled terminal never holds up the work.
func (c *console) showProgress() (progress core.ProgressFunc, erase func()) {
	terminal, isFile := c.stderr.(*os.File)
	if c.hasManyTables || !isFile || !term.IsTerminal(int(terminal.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil, func() {}
	}
	var latest atomic.Pointer[core.Progress]
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		redraw(terminal, &latest, stop)
	}()
	return func(p core.Progress) { latest.Store(&p) }, func() { close(stop); <-stopped }
}

func redraw(terminal *os.File, latest *atomic.Pointer[core.Progress], stop <-chan struct{}) {
	start, ticks := time.Now(), time.Tick(redrawInterval)
	for {
		line := "planning"
		if progress := latest.Load(); progress != nil {
			width, _, err := term.GetSize(int(terminal.Fd()))
			if err != nil || width == 0 {
				width = 80
			}
			line = progressLine(*progress, time.Since(start), width)
		}
		_, _ = terminal.WriteString(eraseLine + line)
		select {
		case <-ticks:
		case <-stop:
			_, _ = terminal.WriteString(eraseLine)
			return
		}
	}
}

// progressLine stays short of width, since a line that wrapped could not be erased.
func progressLine(progress core.Progress, elapsed time.Duration, width int) string {
	share := 0.0
	if progress.RowsTotal > 0 {
		share = min(1, float64(progress.RowsDone)/float64(progress.RowsTotal))
	}
	figures := fmt.Sprintf("%3d%%  %d/%d tasks  %s written",
		int(100*share), progress.TasksDone, progress.TasksTotal, size(progress.BytesWritten))
	if share > 0 && share < 1 && elapsed >= time.Second {
		figures += fmt.Sprintf("  %v left", time.Duration(float64(elapsed)*(1-share)/share).Round(time.Second))
	}
	// The bar takes a fixed part of the line, so that it does not jump as the figures grow.
	line := figures
	if barWidth := min(maxBarWidth, width-56); barWidth >= minBarWidth {
		filled := int(share * float64(barWidth))
		line = "[" + strings.Repeat("#", filled) + strings.Repeat(".", barWidth-filled) + "] " + figures
	}
	return line[:min(len(line), width-1)]
}
