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

	// flagSegmentSeq is ours, and only in the writer word.
	flagSegmentSeq               = uint64(pb.WriterFlag_FLAG_INDEX_SEGMENT_SEQ)
	flagMixedFileVersions uint64 = 256

	knownFlags = flagDeletions | flagStableRowIDs | flagObsoleteFormat2 | flagConfig | flagBasePaths |
		flagNoTransactionFile | flagMixedFileVersions
)

var refusedFlagNames = map[uint64]string{
	64:    "data overlay files",
	128:   "covering indexes",
	512:   "fragment reuse with stable row ids",
	1024:  "tagged fragment reuse",
	2048:  "spilled row lineage",
	16384: "managed blobs",
}

func checkFlags(word string, flags uint64) error {
	var refused []string
	for rest := flags &^ knownFlags; rest != 0; rest &= rest - 1 {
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

// refreshFlags recomputes the flags that follow from a manifest's contents. The others are inherited.
func refreshFlags(manifest *pb.Manifest) {
	var both, writerOnly uint64
	if slices.ContainsFunc(manifest.Fragments, func(f *pb.Fragment) bool { return f.DeletionFile != nil }) {
		both |= flagDeletions
	}
	if len(manifest.BasePaths) > 0 {
		both |= flagBasePaths
	}
	if len(manifest.Config) > 0 {
		writerOnly |= flagConfig
	}
	const derived = flagDeletions | flagBasePaths | flagConfig
	manifest.ReaderFlags = manifest.ReaderFlags&^derived | both
	manifest.WriterFlags = manifest.WriterFlags&^derived | both | writerOnly
}
