package core

import (
	"cmp"
	"slices"
	"time"
)

// The states of a watched table.
const (
	// TableHealthy needed nothing more when it was last looked at.
	TableHealthy = "healthy"
	// TableWaiting has changed, and waits for its turn.
	TableWaiting = "waiting"
	// TableWorking is being maintained.
	TableWorking = "working"
	// TableFailing met an error in its last run, and is tried again later.
	TableFailing = "failing"
	// TableOff is switched off by its config, or was deregistered.
	TableOff = "off"
)

// WatchStatus is what a [Watcher] knows at one moment.
type WatchStatus struct {
	Roots []RootStatus `json:"roots"`
	// Tables are in order of root and name.
	Tables []TableStatus `json:"tables"`
	Totals WatchTotals   `json:"totals"`
}

// WatchTotals count from the watcher's start, and include the tables that are gone.
type WatchTotals struct {
	// Runs counts those that changed a table, and Conflicts the steps that lost to another writer.
	Runs         int64 `json:"runs"`
	Failures     int64 `json:"failures"`
	Conflicts    int64 `json:"conflicts"`
	BytesWritten int64 `json:"bytes_written"`
	BytesRemoved int64 `json:"bytes_removed"`
}

// RootStatus is that of one root.
type RootStatus struct {
	Name string `json:"name"`
	// LastPoll is the end of the last one that succeeded. Error is empty unless a later one failed.
	LastPoll time.Time `json:"last_poll,omitzero"`
	Error    string    `json:"error,omitempty"`
	Warnings []string  `json:"warnings"`
}

// TableStatus is that of one table. Its figures are from the end of its last run.
type TableStatus struct {
	Root string `json:"root"`
	// Name is the id below the root, joined by slashes.
	Name string `json:"name"`
	URI  string `json:"uri"`
	// State is one of the Table constants.
	State string `json:"state"`
	Summary
	// UnindexedRows are those of the index that lacks most.
	UnindexedRows uint64 `json:"unindexed_rows"`
	BytesWritten  int64  `json:"bytes_written"`
	// The actions are for people. The next one has no time if it is under way, or waits for something else.
	LastAction   string    `json:"last_action"`
	LastActionAt time.Time `json:"last_action_at,omitzero"`
	NextAction   string    `json:"next_action"`
	NextActionAt time.Time `json:"next_action_at,omitzero"`
	// Failures counts the runs that have failed in a row, and Error is the last one's.
	Failures int64    `json:"failures"`
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings"`
	// History has the latest changes, oldest first.
	History []TableSample `json:"history"`
}

// TableSample is a table before or after a run, with what that run wrote.
type TableSample struct {
	At           time.Time `json:"at"`
	Fragments    int64     `json:"fragments"`
	BytesWritten int64     `json:"bytes_written"`
}

// Status sends no request.
func (w *Watcher) Status() WatchStatus {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	all := WatchStatus{Totals: w.totals, Tables: make([]TableStatus, 0, len(w.tables))}
	for _, root := range w.roots {
		all.Roots = append(all.Roots, root.status)
		all.Roots[len(all.Roots)-1].Warnings = root.warnings.messages()
	}
	for _, t := range w.tables {
		all.Tables = append(all.Tables, t.describe())
	}
	slices.SortFunc(all.Tables, func(a, b TableStatus) int {
		return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.Name, b.Name), cmp.Compare(a.URI, b.URI))
	})
	return all
}

func (t *watchedTable) describe() TableStatus {
	s := t.status
	s.Warnings, s.History = t.warnings.messages(), append([]TableSample{}, s.History...)
	switch {
	case s.Failures > 0:
		s.State, s.NextAction, s.NextActionAt = TableFailing, "try again", t.retryAt
	case t.isBusy():
		s.State, s.NextAction = t.activity, "maintain"
	case t.record.IsOff:
		s.State, s.NextAction = TableOff, "none"
	case t.record.Settled == "":
		s.State, s.NextAction = TableHealthy, "look again at the next poll"
	default:
		s.State, s.NextAction, s.NextActionAt = TableHealthy, "maintain after a write, or check old versions", t.record.Cleanup.At(s.Version)
	}
	return s
}
