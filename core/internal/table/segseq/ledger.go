// Package segseq numbers the segments of each index, and keeps the numbers through the commits of writers that do not
// know of them. docs/reference/segment-seq.md has the formats.
package segseq

import (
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

	writerFlag = uint64(pb.WriterFlag_FLAG_INDEX_SEGMENT_SEQ)
)

// Ledger mirrors the segment numbers in the table's metadata, which stock writers carry along.
type Ledger struct {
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
	// FragmentLimits maps the uuid of a segment to an id above those of all fragments that its files name. It is only a cache.
	FragmentLimits map[string]uint64 `json:"fragment_limits,omitempty"`
}

// New returns the ledger of a table that has no numbers.
func New() *Ledger { return &Ledger{Format: ledgerFormat, Indexes: map[string]*ledgerIndex{}} }

func (l *Ledger) entry(name string) *ledgerIndex {
	if l.Indexes[name] == nil {
		l.Indexes[name] = &ledgerIndex{Segments: map[string]uint64{}}
	}
	return l.Indexes[name]
}

// keyOf is the ledger's name for a segment.
func keyOf(id *pb.IndexMetadata_Id) string {
	var raw uuid.UUID
	copy(raw[:], id.GetUuid())
	return raw.String()
}

// record notes that a segment has a number.
func (l *Ledger) record(segment *pb.IndexMetadata, number uint64) {
	entry := l.entry(segment.Name)
	entry.Max, entry.Segments[keyOf(segment.Id)] = max(entry.Max, number), number
}

// Read returns a manifest's ledger, which is empty if there is none. A damaged one is an error of kind Corrupt.
func Read(manifest *pb.Manifest) (*Ledger, error) {
	text, found := manifest.TableMetadata[ledgerKey]
	if !found {
		return New(), nil
	}
	return decodeLedger(text)
}

// Write puts the ledger and the writer flag in the manifest of the next version, which still has its base's number.
func (l *Ledger) Write(manifest *pb.Manifest, transaction *pb.Transaction) error {
	if manifest.WriterFlags &^= writerFlag; l.NeedsFlag() {
		manifest.WriterFlags |= writerFlag
	}
	metadata, entry := maps.Clone(manifest.TableMetadata), &pb.Transaction_UpdateConfig_Entry{Key: ledgerKey}
	delete(metadata, ledgerKey)
	if l.Enforce || len(l.Indexes) > 0 {
		l.Version = manifest.Version + 1
		text, err := json.Marshal(l)
		if err != nil {
			return errs.New(errs.Internal, "cannot encode the ledger: %w", err)
		}
		if metadata == nil {
			metadata = map[string]string{}
		}
		metadata[ledgerKey], entry.Value = string(text), new(string(text))
	}
	manifest.TableMetadata = metadata
	if update := transaction.GetUpdateConfig(); update != nil {
		update.TableMetadata = &pb.Transaction_UpdateConfig_Updates{Entries: []*pb.Transaction_UpdateConfig_Entry{entry}}
	}
	return nil
}

// NeedsFlag says whether the table is to keep out the writers that would drop its numbers.
func (l *Ledger) NeedsFlag() bool { return l.Enforce && len(l.Indexes) > 0 }

func decodeLedger(text string) (*Ledger, error) {
	stored := new(Ledger)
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

func (l *Ledger) check() error {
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

func (l *Ledger) numberOf(name, id string) uint64 {
	if entry := l.Indexes[name]; entry != nil {
		return entry.Segments[id]
	}
	return 0
}

// Retain makes the ledger list just those of some segments that have a number. Each index keeps its highest.
func (l *Ledger) Retain(segments []*pb.IndexMetadata) {
	for _, entry := range l.Indexes {
		clear(entry.Segments)
	}
	for _, segment := range segments {
		if segment.SegmentSeq != nil {
			l.record(segment, *segment.SegmentSeq)
		}
	}
}

// Stamp returns a copy of an index section in which the numbers are those of the ledger.
func (l *Ledger) Stamp(section *pb.IndexSection) *pb.IndexSection {
	stamped := &pb.IndexSection{Segments: slices.Clone(section.GetSegments())}
	if section != nil {
		stamped.ProtoReflect().SetUnknown(section.ProtoReflect().GetUnknown())
	}
	for i, segment := range stamped.Segments {
		if number := l.numberOf(segment.Name, keyOf(segment.Id)); number != segment.GetSegmentSeq() {
			stamped.Segments[i] = proto.CloneOf(segment)
			stamped.Segments[i].SegmentSeq = &number
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Indexes)) {
		stamped.LogicalIndexes = append(stamped.LogicalIndexes, &pb.LogicalIndexMetadata{IndexName: name, MaxSegmentSeq: l.Indexes[name].Max})
	}
	return stamped
}
