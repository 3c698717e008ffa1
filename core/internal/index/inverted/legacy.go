package inverted

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// Before Lance 0.28 a segment had no partitions, and the parameters were with its tokens.
const legacyTokensFile, legacyPostingsFile, legacyParametersKey = "tokens.lance", "invert.lance", "tokenizer"

func readLegacyHead(ctx context.Context, folder indexfile.Folder) (*head, error) {
	tokens, err := folder.Open(ctx, legacyTokensFile)
	if err != nil {
		return nil, err
	}
	defer tokens.Close()
	postings, err := folder.Open(ctx, legacyPostingsFile)
	if err != nil {
		return nil, err
	}
	defer postings.Close()
	var stored map[string]any
	if text, isStored := tokens.Schema.Metadata[legacyParametersKey]; isStored && json.Unmarshal(text, &stored) != nil {
		return nil, corrupt(tokens, "its parameters do not parse")
	}
	parameters := map[string]any{"with_position": hasColumn(postings, docPositionsColumn)}
	maps.Insert(parameters, maps.All(stored))
	h := &head{hidden: roaring.New(), unknown: segment.Outdated("it has no partitions")}
	h.parameters, err = json.Marshal(parameters)
	return h, err
}
