package segseq

import "github.com/lancecompact/lancecompact/core/internal/pb"

// FragmentLimit returns an id above those of all fragments that a segment's files name, if one was noted.
func (l *Ledger) FragmentLimit(segment *pb.IndexMetadata) (limit uint64, isKnown bool) {
	if entry := l.Indexes[segment.Name]; entry != nil {
		limit, isKnown = entry.FragmentLimits[keyOf(segment.Id)]
	}
	return limit, isKnown
}

// NoteFragmentLimits gives the table's next fragment id to each numbered segment that has no limit yet.
// Files never change, so the first one noted stays true.
func (l *Ledger) NoteFragmentLimits(next uint64) {
	for _, entry := range l.Indexes {
		limits := map[string]uint64{}
		for id := range entry.Segments {
			if limit, isKnown := entry.FragmentLimits[id]; isKnown {
				limits[id] = limit
			} else {
				limits[id] = next
			}
		}
		entry.FragmentLimits = limits
	}
}
