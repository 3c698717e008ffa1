package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	flagDeletions uint64 = 1 << iota
	flagStableRowIDs
	flagObsoleteFormat2
	flagConfig
	flagBasePaths
	flagNoTransactionFile
	flagOverlays
	flagCoveringIndexes
	flagMixedFileVersions
	flagReuseWithStableIDs
	flagTaggedReuse
	flagSpilledLineage
	flagFragmentTree
	flagIndependentCovering
	flagManagedBlobs
	flagNonReusableFieldIDs
	flagZoneSeeds
	flagObjectMetadata
	flagAddressIndexes
	flagInlineDeletions
	flagRetentionLeases

	// flagSegmentSeq is ours, and only in the writer word.
	flagSegmentSeq = uint64(pb.WriterFlag_FLAG_INDEX_SEGMENT_SEQ)

	// We never give out a field id, and the seeds in a data file are only a shortcut for a ZONEMAP's build.
	supportedFlags = flagDeletions | flagStableRowIDs | flagObsoleteFormat2 | flagConfig | flagBasePaths |
		flagNoTransactionFile | flagMixedFileVersions | flagSpilledLineage | flagManagedBlobs | flagNonReusableFieldIDs |
		flagZoneSeeds | flagCoveringIndexes | flagObjectMetadata | flagAddressIndexes | flagInlineDeletions
)

var refusedFlagNames = map[uint64]string{
	flagOverlays:            "data overlay files",
	flagReuseWithStableIDs:  "fragment reuse with stable row ids",
	flagTaggedReuse:         "tagged fragment reuse",
	flagFragmentTree:        "fragment trees",
	flagIndependentCovering: "independent covering fields",
	flagRetentionLeases:     "retention leases",
}

func checkFlags(word string, flags uint64) error {
	var refused []string
	for rest := flags &^ supportedFlags; rest != 0; rest &= rest - 1 {
		flag := rest & -rest
		name, isNamed := refusedFlagNames[flag]
		if !isNamed {
			name = "unknown"
		}
		refused = append(refused, fmt.Sprintf("%d (%s)", flag, name))
	}
	if refused == nil {
		return nil
	}
	return errs.New(errs.Unsupported, "the table's %s feature flag %s is not supported", word, strings.Join(refused, ", "))
}

// HasManagedBlobs says whether blobs may name payloads that outlive their data files.
func (s *Snapshot) HasManagedBlobs() bool { return s.Manifest.WriterFlags&flagManagedBlobs != 0 }

// FencesAddressIndexes says whether the table keeps out the writers that would take an index's addresses for stable ids.
func (s *Snapshot) FencesAddressIndexes() bool { return s.Manifest.WriterFlags&flagAddressIndexes != 0 }

// FenceAddressIndexes chooses whether it does.
func (d *Draft) FenceAddressIndexes(on bool) {
	setFlag(&d.Manifest.WriterFlags, flagAddressIndexes, on)
}

// refreshFlags recomputes the flags that follow from a manifest's contents. The others are inherited.
func (s *Snapshot) refreshFlags() {
	manifest := s.Manifest
	anySegment := func(has func(*pb.IndexMetadata) bool) bool { return slices.ContainsFunc(s.Indexes.GetSegments(), has) }
	anyFragment := func(has func(*pb.Fragment) bool) bool { return slices.ContainsFunc(manifest.Fragments, has) }
	for flag, isNeeded := range map[uint64]bool{
		flagDeletions:       anyFragment(func(f *pb.Fragment) bool { return f.DeletionFile != nil }),
		flagInlineDeletions: anyFragment(func(f *pb.Fragment) bool { return f.DeletionFile.GetInline() != nil }),
		flagSpilledLineage: anyFragment(func(f *pb.Fragment) bool {
			return f.SpilledRowIds != nil || f.SpilledCreatedAt != nil || f.SpilledUpdatedAt != nil
		}),
		flagCoveringIndexes: anySegment(func(each *pb.IndexMetadata) bool { return len(each.CoveringFields) > 0 }),
		flagBasePaths:       len(manifest.BasePaths) > 0,
	} {
		setFlag(&manifest.ReaderFlags, flag, isNeeded)
		setFlag(&manifest.WriterFlags, flag, isNeeded)
	}
	setFlag(&manifest.ReaderFlags, flagConfig, false)
	setFlag(&manifest.WriterFlags, flagConfig, len(manifest.Config) > 0)
	setFlag(&manifest.WriterFlags, flagObjectMetadata, len(manifest.Clusterings) > 0 || manifest.MaxClusteringId > 0 ||
		anyFragment(func(f *pb.Fragment) bool { return f.ClusteringId != nil || len(f.Metadata) > 0 }) ||
		anySegment(func(each *pb.IndexMetadata) bool { return each.ClusteringId != nil || len(each.Metadata) > 0 }))
}

func setFlag(word *uint64, flag uint64, on bool) {
	if *word &^= flag; on {
		*word |= flag
	}
}
