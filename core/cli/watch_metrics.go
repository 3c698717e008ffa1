package cli

import (
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lancecompact/lancecompact/core"
)

var tableStates = []string{core.TableFailing, core.TableWorking, core.TableWaiting, core.TableHealthy, core.TableOff}

func metricsHandler(status func() core.WatchStatus) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), statusCollector(status))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// statusCollector reads the metrics from the status at each scrape, so those of a dropped table go with it.
type statusCollector func() core.WatchStatus

// Describe sends nothing, which lets the set of metrics change.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (status statusCollector) Collect(metrics chan<- prometheus.Metric) {
	descriptions := map[string]*prometheus.Desc{}
	// labels has names and values in turn.
	send := func(name, help string, value float64, labels ...string) {
		var names, values []string
		for i := 0; i < len(labels); i += 2 {
			names, values = append(names, labels[i]), append(values, labelValue(labels[i+1]))
		}
		if descriptions[name] == nil {
			descriptions[name] = prometheus.NewDesc("lancecompact_"+name, help, names, nil)
		}
		kind := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		metrics <- prometheus.MustNewConstMetric(descriptions[name], kind, value, values...)
	}
	now := status()
	send("runs_total", "Runs that changed a table.", float64(now.Totals.Runs))
	send("failures_total", "Runs that failed.", float64(now.Totals.Failures))
	send("conflicts_total", "Steps that lost to another writer.", float64(now.Totals.Conflicts))
	send("written_bytes_total", "Bytes of data and index files written.", float64(now.Totals.BytesWritten))
	send("removed_bytes_total", "Bytes that cleanups freed.", float64(now.Totals.BytesRemoved))
	for _, root := range now.Roots {
		isUp := map[bool]float64{true: 1}[root.Error == "" && !root.LastPoll.IsZero()]
		send("root_up", "1 if the last poll of the root succeeded.", isUp, "root", root.Name)
		send("root_last_poll_timestamp_seconds", "When a poll of the root last succeeded.", float64(max(0, root.LastPoll.Unix())), "root", root.Name)
	}
	counts := map[string]float64{}
	for _, t := range now.Tables {
		counts[t.State]++
		labels := []string{"root", t.Root, "table", t.Name}
		send("table_fragments", "Fragments of the table.", float64(t.Fragments), labels...)
		send("table_rows", "Live rows of the table.", float64(t.Rows), labels...)
		send("table_deleted_rows", "Deleted rows that the table still stores.", float64(t.DeletedRows), labels...)
		send("table_unindexed_rows", "Rows missing from the index that lacks most.", float64(t.UnindexedRows), labels...)
		send("table_failures", "Runs on the table that have failed in a row.", float64(t.Failures), labels...)
		send("table_written_bytes_total", "Bytes written to the table.", float64(t.BytesWritten), labels...)
	}
	for _, state := range tableStates {
		send("tables", "Tables by state.", counts[state], "state", state)
	}
}

// labelValue quotes a path that is not UTF-8, which a label must be.
func labelValue(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strconv.Quote(text)
}
