package inverted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

const (
	headFile      = "metadata.lance"
	stagingFolder = "staging"
	docsFile      = "docs"
	tokensFile    = "tokens"
	postingsFile  = "invert"

	hiddenColumn       = "deleted_fragments"
	addressColumn      = "_rowid"
	docLengthColumn    = "_num_tokens"
	fstColumn          = "_token_fst_bytes"
	tokenCountColumn   = "_token_next_id"
	tokenBytesColumn   = "_token_total_length"
	blocksColumn       = "_posting"
	maxScoreColumn     = "_max_score"
	docCountColumn     = "_length"
	impactsColumn      = "_impacts"
	docPositionsColumn = "_position"
	streamColumn       = "_compressed_position"
	streamStartsColumn = "_position_block_offset"

	totalTokensKey  = "total_tokens"
	tailKey         = "posting_tail_codec"
	blockSizeKey    = "posting_block_size"
	streamCodecKey  = "positions_codec"
	tokenFormatKey  = "token_set_format"
	formatKey       = "format_version"
	streamLayoutKey = "positions_layout"
	parametersKey   = "params"
	partitionsKey   = "partitions"
	// These two tune stock Lance's joining of pieces.
	memoryKey, workersKey = "build_memory_limit_mb", "build_num_workers"
	// releaseKey is ours. It names the release whose tokens a segment has, if that is older than its layout suggests.
	releaseKey = "lancecompact_release"
	// groupsKey names a global buffer that groups tokens for caching. Readers do without it.
	groupsKey = "posting_group_offsets_buf"

	varintTail   = "varint_delta_v1"
	fixedTail    = "fixed32_v1"
	streamLayout = "shared_stream_v2"
	streamCodec  = "packed_delta_v1"
	tokenFormat  = "fst"
)

// formatValues has the keys that say how postings are encoded, and the values that we know.
var formatValues = map[string][]string{
	formatKey: {"1", "2", "3"}, tailKey: {fixedTail, varintTail}, blockSizeKey: {"128", "256"},
	streamLayoutKey: {streamLayout}, streamCodecKey: {streamCodec}, tokenFormatKey: {tokenFormat},
}

var (
	allowedHead = indexfile.Allowlist{
		Columns: map[string]string{hiddenColumn: "binary"},
		Keys:    append(slices.Collect(maps.Keys(formatValues)), parametersKey, partitionsKey, releaseKey, memoryKey, workersKey),
	}
	allowedDocs   = indexfile.Allowlist{Columns: docsColumns(), Keys: []string{totalTokensKey}}
	allowedTokens = indexfile.Allowlist{
		Columns: map[string]string{fstColumn: "large_binary", tokenCountColumn: "uint32", tokenBytesColumn: "uint64"},
	}
	allowedPostings = indexfile.Allowlist{
		Columns: map[string]string{
			blocksColumn: "list large_binary", maxScoreColumn: "float", docCountColumn: "uint32", impactsColumn: "list large_binary",
			docPositionsColumn: "list list large_binary", streamColumn: "large_binary", streamStartsColumn: "list uint32",
		},
		Keys: append(slices.Collect(maps.Keys(formatValues)), groupsKey),
	}
)

const deepestList = 16

func placeColumn(depth int) string { return fmt.Sprintf("_doc_index_%d", depth) }

// docsColumns includes a document's place in each of the lists around it, for an index of list elements.
func docsColumns() map[string]string {
	columns := map[string]string{addressColumn: "uint64", docLengthColumn: "uint32"}
	for depth := range deepestList {
		columns[placeColumn(depth)] = "uint32"
	}
	return columns
}

func partFile(partition uint64, kind string) string {
	return fmt.Sprintf("part_%d_%s.lance", partition, kind)
}

func corrupt(f *indexfile.File, format string, args ...any) error {
	return errs.New(errs.Corrupt, "%s: corrupt file: %s", f.Name, fmt.Sprintf(format, args...))
}

func checkLayout(f *indexfile.File, allowed indexfile.Allowlist) error {
	if err := allowed.Check(f); err != nil {
		return err
	}
	for key, known := range formatValues {
		if value, ok := f.Schema.Metadata[key]; ok && !slices.Contains(known, string(value)) {
			return errs.New(errs.Unsupported, "%s: the %s %q is not supported", f.Name, key, value)
		}
	}
	if _, grouped := f.Schema.Metadata[groupsKey]; f.GlobalBuffers() > 2 || (f.GlobalBuffers() == 2 && !grouped) {
		return errs.New(errs.Unsupported, "%s has an unknown global buffer", f.Name)
	}
	return nil
}

// head is a segment's metadata file.
type head struct {
	parameters []byte
	// format is empty in files that are older than format 2.
	format     string
	namesTail  bool
	release    release.Version
	partitions []uint64
	// hidden has the fragments whose documents are out of date, and which queries skip.
	hidden *roaring.Bitmap
	// unknown says why the segment cannot be remapped, if it cannot.
	unknown error
}

func headOf(f *indexfile.File) *head {
	metadata := f.Schema.Metadata
	h := &head{parameters: metadata[parametersKey], format: string(metadata[formatKey]), hidden: roaring.New(), unknown: checkLayout(f, allowedHead)}
	if h.unknown == nil && metadata[tokenFormatKey] == nil || string(metadata[tokenFormatKey]) == "arrow" {
		h.unknown = segment.Outdated("its tokens are in a table")
	}
	h.namesTail = metadata[tailKey] != nil
	h.release, _ = release.Parse(string(metadata[releaseKey]))
	return h
}

func readHead(ctx context.Context, folder indexfile.Folder) (*head, error) {
	f, err := folder.Open(ctx, headFile)
	if errors.Is(err, fs.ErrNotExist) {
		if h, missing := readLegacyHead(ctx, folder); !errors.Is(missing, fs.ErrNotExist) {
			return h, missing
		}
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return parseHead(ctx, f)
}

func parseHead(ctx context.Context, f *indexfile.File) (*head, error) {
	h := headOf(f)
	err := json.Unmarshal(f.Schema.Metadata[partitionsKey], &h.partitions)
	if err != nil || len(slices.Compact(slices.Sorted(slices.Values(h.partitions)))) < len(h.partitions) {
		return nil, corrupt(f, "it has no valid list of partitions")
	}
	if h.unknown != nil || f.Rows == 0 || len(f.Leaves) == 0 {
		return h, nil
	}
	hidden, err := readOnlyValue(ctx, f, hiddenColumn)
	if err != nil {
		return nil, err
	}
	if h.hidden, err = parseHidden(hidden); err != nil {
		return nil, corrupt(f, "its %s do not parse", hiddenColumn)
	}
	return h, nil
}

func parseHidden(data []byte) (_ *roaring.Bitmap, err error) {
	// The library can panic on bad bytes.
	defer errs.Recover(&err)
	hidden := roaring.New()
	if err := hidden.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	return hidden, hidden.Validate()
}
