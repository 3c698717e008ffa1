package cleanup

import (
	"fmt"
	"slices"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/table"
)

// withTableRetention spares what the table's config would keep, unless the options override that.
func (o Options) withTableRetention(snapshot *table.Snapshot) (Options, error) {
	if valueOr(o.OverrideTableRetention, true) {
		return o, nil
	}
	configured, err := config(snapshot.Manifest.Config).options()
	if configured.selectsVersions() {
		o.retention = &configured
	}
	return o, err
}

// warnOfRetention tells if the table's retention is the longer one: by its age, or by a version that it has spared.
func (s *survey) warnOfRetention(warn func(message string)) {
	if s.options.retention == nil {
		return
	}
	given := *s.policy
	given.retention = nil
	isSpared := func(m *manifest) bool {
		return m.isVersion() && m.claim != unclaimed && m.Version < s.snapshot.Version() && given.selects(m.moment()) && !s.policy.selects(m.moment())
	}
	isOlder := given.OlderThan != nil && valueOr(s.policy.retention.OlderThan, time.Duration(0)) > *given.OlderThan
	if isOlder || slices.ContainsFunc(s.own, isSpared) {
		warn(fmt.Sprintf("the table %s keeps versions for as long as its own %s* config says, which is longer than was asked; "+
			"--override-table-retention (override_table_retention) overrules that", s.snapshot.Table.URI, configPrefix))
	}
}
