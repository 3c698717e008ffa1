package segseq

import (
	"cmp"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// History visits a table's transactions after a version, oldest first.
type History func(after uint64, visit func(*pb.Transaction)) error

// Resolve returns the ledger of a version's own segments, given one that was written for it or an ancestor.
func (l *Ledger) Resolve(manifest *pb.Manifest, section *pb.IndexSection, history History) (*Ledger, error) {
	resolved := New()
	resolved.Enforce = l.Enforce || manifest.WriterFlags&writerFlag != 0
	for name, entry := range l.Indexes {
		resolved.entry(name).Max, resolved.entry(name).FragmentLimits = entry.Max, entry.FragmentLimits
	}
	for _, logical := range section.GetLogicalIndexes() {
		entry := resolved.entry(logical.IndexName)
		entry.Max = max(entry.Max, logical.MaxSegmentSeq)
	}
	var unnumbered []*pb.IndexMetadata
	for _, segment := range section.GetSegments() {
		if number := cmp.Or(segment.GetSegmentSeq(), l.numberOf(segment.Name, keyOf(segment.Id))); number != 0 {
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
	return resolved, l.followRemaps(history, unnumbered, resolved)
}

// followRemaps finds the numbers of segments that got new uuids from another writer's compactions.
func (l *Ledger) followRemaps(history History, segments []*pb.IndexMetadata, into *Ledger) error {
	origins := map[string]string{}
	err := history(l.Version, func(transaction *pb.Transaction) {
		for _, remap := range transaction.GetRewrite().GetRewrittenIndexes() {
			old := keyOf(remap.OldId)
			origins[keyOf(remap.NewId)] = cmp.Or(origins[old], old)
		}
	})
	for _, segment := range segments {
		if number := l.numberOf(segment.Name, origins[keyOf(segment.Id)]); number != 0 {
			into.record(segment, number)
		}
	}
	return err
}

// Unresolved maps each of a version's segments that may owe its number to another writer's remap to the numbered
// segments that it may descend from, all by uuid. Only the transactions of those remaps can tell.
func (l *Ledger) Unresolved(segments []*pb.IndexMetadata) map[string][]string {
	unresolved := map[string][]string{}
	for _, segment := range segments {
		id, entry := keyOf(segment.Id), l.Indexes[segment.Name]
		if entry == nil || segment.SegmentSeq != nil || entry.Segments[id] != 0 {
			continue
		}
		for numbered := range entry.Segments {
			if !slices.ContainsFunc(segments, func(each *pb.IndexMetadata) bool { return keyOf(each.Id) == numbered }) {
				unresolved[id] = append(unresolved[id], numbered)
			}
		}
	}
	return unresolved
}
