package core

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/namespace"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// record is what one run leaves for the next, so that an idle table need not be opened. Without it, that only costs more.
type record struct {
	// Settled is the stamp of a version that needed no rewrite and no index work.
	Settled string      `json:"settled,omitempty"`
	IsOff   bool        `json:"is_off,omitempty"`
	Cleanup cleanup.Due `json:"cleanup"`
}

func (r *record) isIdle(found *namespace.Found) bool {
	return found.Err == nil && r.Settled == found.Head.Stamp && time.Now().Before(r.Cleanup.At(found.Head.Version))
}

func (r *record) idleReport(version uint64) MaintainReport {
	if r.IsOff {
		return uniformReport(version, StatusSkipped, errSwitchedOff.Error())
	}
	return uniformReport(version, StatusNothingToDo, "")
}

// maintain takes a table that has just been opened, and the options of its root.
func (r *record) maintain(ctx context.Context, d *Dataset, found *namespace.Found, options MaintainOptions, progress *tally) (MaintainReport, error) {
	if len(found.ID) > 0 {
		options.Cleanup.OverrideTableRetention = cmp.Or(options.Cleanup.OverrideTableRetention, new(false))
	}
	m := newMaintenance(d, options, progress.forJob)
	m.isCurrent, m.cleanupDue = true, r.Cleanup
	report, err := m.perform(ctx)
	*r = record{IsOff: report.Steps[0].Error == errSwitchedOff.Error(), Cleanup: m.cleanupDue}
	deadline := m.deadline()
	isUnfinished := slices.ContainsFunc(report.Steps, func(step MaintainStep) bool {
		return step.Status == StatusConflict || step.Metrics != nil && len(step.Metrics.ConflictedFragmentIDs) > 0
	})
	if err == nil && report.Version == found.Head.Version && !isUnfinished && (deadline.IsZero() || time.Now().Before(deadline)) {
		r.Settled = found.Head.Stamp
	}
	return report, err
}

// manyLocalTables is how many it takes on a local disk for the records to be worth a file.
const manyLocalTables = 64

// recordCache keeps the records in a file under the root.
type recordCache struct {
	// files is nil if nothing is kept.
	files  store.Store
	path   string
	tables []namespace.Found
	stored []byte
}

type storedRecords struct {
	// Writer is our version. Another one may find work where this one found none.
	Writer string            `json:"writer"`
	Tables map[string]record `json:"tables"`
}

// newRecordCache gives each set of options a file of its own.
func newRecordCache(root *namespace.Root, tables []namespace.Found, options MaintainOptions) *recordCache {
	c := &recordCache{tables: tables}
	options.Compaction.MaxDuration, options.Compaction.NumThreads, options.Compaction.MemoryLimit = nil, nil, nil
	settings, err := json.Marshal([]any{options, root.Database, root.Filter})
	mustLook := options.DryRun || options.Cleanup.DeleteUnverified != nil && *options.Cleanup.DeleteUnverified
	isWorthIt := len(tables) >= manyLocalTables || len(tables) > 1 && store.IsRemote(root.Files)
	if err == nil && isWorthIt && !mustLook {
		c.files, c.path = root.Files, fmt.Sprintf("%s/idle_tables/v1-%.16x", namespace.OwnFolder, sha256.Sum256(settings))
	}
	return c
}

// read gives a record for each table. A file that cannot be read has none.
func (c *recordCache) read(ctx context.Context) []record {
	records := make([]record, len(c.tables))
	if c.files == nil {
		return records
	}
	var decoded storedRecords
	if c.stored, _ = c.files.ReadAll(ctx, c.path); json.Unmarshal(c.stored, &decoded) == nil && decoded.Writer == Version {
		for i, found := range c.tables {
			if each := decoded.Tables[found.URI]; each.Cleanup.IsPlausible() {
				records[i] = each
			}
		}
	}
	return records
}

// write ignores a failure, after which the next run opens each table.
func (c *recordCache) write(ctx context.Context, records []record) {
	if c.files == nil {
		return
	}
	all := storedRecords{Version, map[string]record{}}
	for i, found := range c.tables {
		all.Tables[found.URI] = records[i]
	}
	if text, err := json.Marshal(all); err == nil && !bytes.Equal(text, c.stored) {
		_ = c.files.Put(ctx, c.path, text)
	}
}
