package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core"
)

//go:embed watch_page.html
var pageSource string

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"size": size, "count": number[int64], "rows": number[uint64], "relative": relative, "text": oneLine,
		"fragmentLine": fragmentLine, "writtenBars": writtenBars,
	}).Parse(pageSource))
})

type stateCount struct {
	State string
	Count int64
}

func pageHandler(status func() core.WatchStatus) http.HandlerFunc {
	return func(response http.ResponseWriter, _ *http.Request) {
		view := struct {
			core.WatchStatus
			Version string
			Counts  []stateCount
		}{WatchStatus: status(), Version: core.Version}
		for _, state := range tableStates {
			view.Counts = append(view.Counts, stateCount{State: state})
		}
		for _, t := range view.Tables {
			view.Counts[slices.Index(tableStates, t.State)].Count++
		}
		slices.SortStableFunc(view.Tables, func(a, b core.TableStatus) int { return cmp.Compare(min(1, b.Failures), min(1, a.Failures)) })
		response.Header().Set("Content-Type", "text/html; charset=utf-8")
		response.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
		response.Header().Set("Cache-Control", "no-store")
		// It fails only if the reader has gone.
		_ = page().Execute(response, view)
	}
}

func relative(at time.Time) string {
	gap, text := time.Until(at).Abs(), ""
	switch {
	case gap < time.Minute:
		text = fmt.Sprintf("%.0f s", gap.Seconds())
	case gap < time.Hour:
		text = fmt.Sprintf("%.0f min", gap.Minutes())
	default:
		text = fmt.Sprintf("%.0f h", gap.Hours())
	}
	if at.After(time.Now()) {
		return "in " + text
	}
	return text + " ago"
}

// The charts' viewBox in watch_page.html.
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
