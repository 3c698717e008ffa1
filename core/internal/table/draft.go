package table

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table/segseq"
)

// Draft is the next version in the making. Its manifest is its own, but the lists and messages in that are
// shared: replace them, never edit them. Version is still that of the base.
// Its segments show their numbers.
type Draft struct {
	Snapshot
	// Base is the version that the draft started as.
	Base *Snapshot
	// Checks is shared by all the tries at the commit.
	Checks  *Checks
	numbers *segseq.Ledger
	// numbering makes this a commit that numbers segments: the older ones, and then those in added.
	numbering bool
	added     []*pb.IndexMetadata
	// staleMarks are files that this commit makes redundant.
	staleMarks []string
	// lastLanceText is the version of the stock Lance that committed last.
	lastLanceText string
}

func (c *Change) newDraft(ctx context.Context, base *Snapshot, checks *Checks) (draft *Draft, err error) {
	if err := base.checkWriterFlags(); err != nil {
		return nil, err
	}
	draft = &Draft{Snapshot: *base, Base: base, Checks: checks}
	if draft.lastLanceText, err = base.lastLance(ctx); err != nil {
		return nil, err
	}
	if c.loadLedger != nil {
		draft.numbers, err = c.loadLedger(ctx, base)
	} else {
		draft.numbers, err = base.ledger(ctx)
	}
	if err != nil {
		return nil, err
	}
	draft.Manifest, draft.Indexes = shallowCopy(base.Manifest), draft.numbers.Stamp(base.Indexes)
	return draft, nil
}

// Copy returns a draft to try a change on. It cannot be published.
func (d *Draft) Copy() *Draft {
	trial := &Draft{Snapshot: d.Snapshot, Base: d.Base, Checks: d.Checks}
	trial.Manifest, trial.Indexes = shallowCopy(d.Manifest), &pb.IndexSection{Segments: slices.Clone(d.Indexes.Segments)}
	return trial
}

// Trial returns a draft to try a change on. It cannot be published.
func (s *Snapshot) Trial() *Draft {
	trial := &Draft{Snapshot: *s, Base: s}
	trial.Manifest = shallowCopy(s.Manifest)
	return trial
}

func shallowCopy(manifest *pb.Manifest) *pb.Manifest {
	copied := new(pb.Manifest)
	from, to := manifest.ProtoReflect(), copied.ProtoReflect()
	from.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		to.Set(field, value)
		return true
	})
	to.SetUnknown(from.GetUnknown())
	return copied
}

// seal sets what every new version has of its own.
func (d *Draft) seal(transaction *pb.Transaction) {
	manifest, now := d.Manifest, time.Now()
	manifest.Version++
	manifest.Tag, manifest.TransactionFile = "", ""
	manifest.CommittedAt = &pb.Manifest_Instant{Seconds: now.Unix(), Nanos: int32(now.Nanosecond())}
	if manifest.WriterFlags&flagNoTransactionFile == 0 {
		manifest.TransactionFile = fmt.Sprintf("%d-%s.txn", transaction.ReadVersion, transaction.Uuid)
	}
	d.refreshFlags()
	d.sign(transaction)
}

// ReserveFragments takes count fragment ids for good, and returns the first.
func (d *Draft) ReserveFragments(count int) (first uint64, _ *pb.Transaction, _ error) {
	// Stock reads the id 0 in a transaction as "not assigned yet".
	first = max(d.nextFragmentID(), 1)
	last := first + uint64(count) - 1
	if last > math.MaxUint32 {
		return 0, nil, errs.New(errs.Refused, "the table has run out of fragment ids")
	}
	d.Manifest.MaxFragmentId = new(uint32(last))
	reserve := &pb.Transaction_ReserveFragments{Count: uint32(count)}
	return first, &pb.Transaction{Operation: &pb.Transaction_ReserveFragments_{ReserveFragments: reserve}}, nil
}

// Rewrite replaces each group's old fragments with its new ones, whose ids must have been reserved.
func (d *Draft) Rewrite(groups []*pb.Transaction_Rewrite_Group) (*pb.Transaction, error) {
	tableVersion, err := d.FileVersion()
	if err != nil {
		return nil, err
	}
	removed := map[uint64]bool{}
	var added []*pb.Fragment
	for _, group := range groups {
		for _, old := range group.OldFragments {
			removed[old.Id] = true
		}
		added = append(added, group.NewFragments...)
	}
	next := d.nextFragmentID()
	for _, fragment := range added {
		if fragment.Id >= next || d.Fragment(fragment.Id) != nil {
			return nil, Retryable("the fragment id %d is no longer reserved", fragment.Id)
		}
		d.noteFileVersions(fragment, tableVersion)
	}
	kept := slices.DeleteFunc(slices.Clone(d.Manifest.Fragments), func(f *pb.Fragment) bool { return removed[f.Id] })
	d.Manifest.Fragments, d.Manifest.MaxFragmentId = append(kept, added...), new(uint32(next-1))
	rewrite := &pb.Transaction_Rewrite{Groups: groups}
	return &pb.Transaction{Operation: &pb.Transaction_Rewrite_{Rewrite: rewrite}}, sortFragments(d.Manifest.Fragments)
}

func (d *Draft) noteFileVersions(fragment *pb.Fragment, tableVersion file.Version) {
	major, minor := tableVersion.Numbers()
	for _, data := range fragment.Files {
		if data.MajorVersion != major || data.MinorVersion != minor {
			d.Manifest.ReaderFlags |= flagMixedFileVersions
			d.Manifest.WriterFlags |= flagMixedFileVersions
		}
	}
}
