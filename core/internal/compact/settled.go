package compact

import (
	"crypto/sha256"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// settledProperty marks a transaction that left nothing to do, and holds the fingerprint of its options.
const settledProperty = "lancecompact.settled"

// fingerprint covers the options that make fragments candidates. Budgets only ever choose among those.
// It is empty for a run on some fragments only, which neither sets the mark nor heeds it.
func (o *Options) fingerprint() string {
	if o.IncludedFragmentIDs != nil {
		return ""
	}
	// The first word sets aside the marks of the first release, which did not look for damage.
	text := fmt.Appendln(nil, "checked", *o.TargetRowsPerFragment, *o.TargetBytesPerFragment, *o.MaxBytesPerFile,
		*o.MaterializeDeletions, *o.MaterializeDeletionsThreshold, o.ExcludedFragmentIDs, *o.AllowIndexCoverageLoss, *o.MergeIndexSegments)
	if o.DroppedColumnsThreshold != nil {
		text = fmt.Appendln(text, "dropped", *o.DroppedColumnsThreshold)
	}
	if o.MaxFilesPerFragment != nil {
		text = fmt.Appendln(text, "files", *o.MaxFilesPerFragment)
	}
	if o.MinBytesPerFile != nil {
		text = fmt.Appendln(text, "least", *o.MinBytesPerFile)
	}
	if o.plansRepacks() {
		text = fmt.Appendln(text, "repack", *o.MaxDataFilesPerFragment, is(o.Scope, scopeRepacks))
	}
	if o.isTiered() {
		text = fmt.Appendln(text, "tiered")
	}
	if o.sorts() {
		text = fmt.Appendf(text, "order %q %q %t %d %t", o.SortBy, o.ClusterBy, isOn(o.Recluster), o.sortGroupBytes(), isOn(o.Upkeep))
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

func (j *job) isSettled() bool {
	mark := j.snapshot.Properties[settledProperty]
	return mark != "" && mark == j.options.fingerprint()
}

func (c *commit) markSettled(draft *table.Draft, transaction *pb.Transaction) {
	if c.settled != "" && c.conflict() == nil && draft.Version() == c.history.planned+c.history.own {
		transaction.Properties = map[string]string{settledProperty: c.settled}
	}
}
