package table

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	ledgerKey = "lancecompact.segment_seq"
	// ledgerFormat rises when an older library must not use what a newer one wrote.
	ledgerFormat = 1
	// maxSegmentSeq keeps numbers in range for every language and JSON parser.
	maxSegmentSeq = 1 << 53
)

// ledger mirrors the segment numbers in the table's metadata, which stock writers carry along.
type ledger struct {
	Format int `json:"format"`
	// Version is the version that the ledger was written for.
	Version uint64                  `json:"version"`
	Enforce bool                    `json:"enforce"`
	Indexes map[string]*ledgerIndex `json:"indexes"`
}

type ledgerIndex struct {
	Max uint64 `json:"max_segment_seq"`
	// Segments maps the uuid of each numbered segment to its number.
	Segments map[string]uint64 `json:"segments,omitempty"`
}

func newLedger() *ledger { return &ledger{Format: ledgerFormat, Indexes: map[string]*ledgerIndex{}} }

func (l *ledger) entry(name string) *ledgerIndex {
	if l.Indexes[name] == nil {
		l.Indexes[name] = &ledgerIndex{Segments: map[string]uint64{}}
	}
	return l.Indexes[name]
}

// record notes that a segment has a number.
func (l *ledger) record(segment *pb.IndexMetadata, number uint64) {
	entry := l.entry(segment.Name)
	entry.Max, entry.Segments[SegmentID(segment.Id)] = max(entry.Max, number), number
}

// storedLedger returns the snapshot's ledger, which is empty if there is none.
func (s *Snapshot) storedLedger() (*ledger, error) {
	text, found := s.Manifest.TableMetadata[ledgerKey]
	if !found {
		return newLedger(), nil
	}
	return decodeLedger(text)
}

func decodeLedger(text string) (*ledger, error) {
	stored := new(ledger)
	err := json.Unmarshal([]byte(text), stored)
	if stored.Format > ledgerFormat {
		return nil, errs.New(errs.Unsupported, "the table's ledger of segment numbers has format %d: it needs a newer lancecompact", stored.Format)
	}
	if err == nil {
		err = stored.check()
	}
	if err != nil {
		return nil, errs.New(errs.Corrupt, "the ledger of segment numbers, %s in the table's metadata, is damaged (%w): "+
			"run `lancecompact index repair`", ledgerKey, err)
	}
	return stored, nil
}

func (l *ledger) check() error {
	if l.Format != ledgerFormat || l.Indexes == nil {
		return errors.New("format or indexes is missing")
	}
	for name, entry := range l.Indexes {
		if entry == nil || entry.Max == 0 || entry.Max > maxSegmentSeq {
			return fmt.Errorf("the index %q has no valid max_segment_seq", name)
		}
		seen := map[uint64]bool{}
		for id, number := range entry.Segments {
			if uuid.Validate(id) != nil || number == 0 || number > entry.Max || seen[number] {
				return fmt.Errorf("the index %q has a bad or repeated segment number", name)
			}
			seen[number] = true
		}
		if entry.Segments == nil {
			entry.Segments = map[string]uint64{}
		}
	}
	return nil
}

// resolve returns the ledger of the snapshot's own segments, given one that was written for it or an ancestor.
func (l *ledger) resolve(ctx context.Context, s *Snapshot) (*ledger, error) {
	resolved := newLedger()
	resolved.Enforce = l.Enforce || s.Manifest.WriterFlags&flagSegmentSeq != 0
	for name, entry := range l.Indexes {
		resolved.entry(name).Max = entry.Max
	}
	for _, logical := range s.Indexes.GetLogicalIndexes() {
		entry := resolved.entry(logical.IndexName)
		entry.Max = max(entry.Max, logical.MaxSegmentSeq)
	}
	var unnumbered []*pb.IndexMetadata
	for _, segment := range s.Indexes.GetSegments() {
		if number := cmp.Or(segment.GetSegmentSeq(), l.numberOf(segment.Name, SegmentID(segment.Id))); number != 0 {
			resolved.record(segment, number)
		} else {
			unnumbered = append(unnumbered, segment)
		}
	}
	// Only an index that has lost a numbered segment can have had one remapped.
	unnumbered = slices.DeleteFunc(unnumbered, func(segment *pb.IndexMetadata) bool {
		before := l.Indexes[segment.Name]
		return before == nil || len(before.Segments) <= len(resolved.Indexes[segment.Name].Segments)
	})
	if len(unnumbered) == 0 {
		return resolved, nil
	}
	return resolved, l.followRemaps(ctx, s, unnumbered, resolved)
}

func (l *ledger) numberOf(name, id string) uint64 {
	if entry := l.Indexes[name]; entry != nil {
		return entry.Segments[id]
	}
	return 0
}

// followRemaps finds the numbers of segments that got new uuids from another writer's compactions.
func (l *ledger) followRemaps(ctx context.Context, s *Snapshot, segments []*pb.IndexMetadata, into *ledger) error {
	origins := map[string]string{}
	_, err := s.Table.History(ctx, l.Version, func(_ uint64, transaction *pb.Transaction) error {
		for _, remap := range transaction.GetRewrite().GetRewrittenIndexes() {
			old := SegmentID(remap.OldId)
			origins[SegmentID(remap.NewId)] = cmp.Or(origins[old], old)
		}
		return nil
	})
	for _, segment := range segments {
		if number := l.numberOf(segment.Name, origins[SegmentID(segment.Id)]); number != 0 {
			into.record(segment, number)
		}
	}
	return err
}

// stamp returns a copy of an index section in which the numbers are those of the ledger.
func (l *ledger) stamp(section *pb.IndexSection) *pb.IndexSection {
	stamped := &pb.IndexSection{Segments: slices.Clone(section.GetSegments())}
	if section != nil {
		stamped.ProtoReflect().SetUnknown(section.ProtoReflect().GetUnknown())
	}
	for i, segment := range stamped.Segments {
		if number := l.numberOf(segment.Name, SegmentID(segment.Id)); number != segment.GetSegmentSeq() {
			stamped.Segments[i] = proto.CloneOf(segment)
			stamped.Segments[i].SegmentSeq = &number
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Indexes)) {
		stamped.LogicalIndexes = append(stamped.LogicalIndexes, &pb.LogicalIndexMetadata{IndexName: name, MaxSegmentSeq: l.Indexes[name].Max})
	}
	return stamped
}
