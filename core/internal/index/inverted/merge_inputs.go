package inverted

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"reflect"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// inputPartition is a partition whose postings a build copies. Tokenising its rows again would cost more, and might
// give them other tokens than the release that indexed them did.
type inputPartition struct {
	from    *segment.Segment
	id      uint64
	mapRows rowmap.MapRows
	// These count the dead documents too.
	docs, tokens int64
	sameFormat   bool
}

// copiedToken is where the scratch has a token's blocks. Each is its numbers of documents and positions, and then the
// documents, frequencies and positions, in 32-bit words.
type copiedToken struct {
	token uint32
	words int
	at    int64
}

// keepRatio is how many times larger than all that is left a partition must be to stay as it is, unless it is
// tiny. So a segment has few partitions, and a large one is copied as files.
const keepRatio = 4

func (b *builder) copyInputs(ctx context.Context) error {
	inputs, rest, err := b.ChooseInputs(ctx, func(s *segment.Segment) (bool, error) { return b.canCopy(ctx, s) })
	if err != nil {
		return err
	}
	var partitions []inputPartition
	for _, each := range inputs {
		if partitions, err = b.appendPartitions(ctx, partitions, each); err != nil {
			return err
		}
	}
	slices.SortStableFunc(partitions, func(a, b inputPartition) int { return cmp.Compare(b.docs, a.docs) })
	b.rows.Fragments = rest
	left := int64(b.rows.LiveRows())
	for _, each := range partitions {
		left += each.docs
	}
	for _, each := range partitions {
		left -= each.docs
		if err := b.copyPartition(ctx, each, left); err != nil {
			return err
		}
	}
	return nil
}

// canCopy takes a finished segment of the same documents, filters and positions. Its format may differ.
func (b *builder) canCopy(ctx context.Context, s *segment.Segment) (bool, error) {
	if _, err := readHead(ctx, s.Folder); errors.Is(err, fs.ErrNotExist) {
		_, err = readHeadOrStaged(ctx, s)
		return false, err
	}
	var theirs *parameters
	err := checkRemap(ctx, s)
	if err == nil {
		theirs, err = parsedParameters(ctx, s)
	}
	if err != nil {
		return false, err
	}
	theirs.Documents, theirs.BlockSize = cmp.Or(theirs.Documents, b.Documents), b.BlockSize
	return reflect.DeepEqual(theirs.settings, b.settings) && theirs.Granularity == b.Granularity, nil
}

func parsedParameters(ctx context.Context, s *segment.Segment) (*parameters, error) {
	text, err := storedParameters(ctx, s)
	if err != nil {
		return nil, err
	}
	return parseParameters(text)
}

func (b *builder) appendPartitions(ctx context.Context, partitions []inputPartition, from segment.CopiedInput) ([]inputPartition, error) {
	h, err := readHead(ctx, from.Folder)
	if err != nil {
		return nil, err
	}
	for _, id := range h.partitions {
		p, err := openPartition(ctx, from.Folder, id)
		if err != nil {
			return nil, err
		}
		p.close()
		if b.WithPosition != (hasColumn(p.postings, streamColumn) || hasColumn(p.postings, docPositionsColumn)) && p.postings.Rows > 0 {
			return nil, corrupt(p.postings, "its positions are not as its parameters say")
		}
		partitions = append(partitions, inputPartition{
			from: from.Segment, id: id, mapRows: unlessHidden(from.Map, h.hidden), docs: int64(p.docs.Rows), tokens: int64(p.postings.Rows),
			sameFormat: p.blockFormat() == b.blockFormat(),
		})
	}
	return partitions, nil
}

// copyPartition takes a partition, after which the given number of documents are still to come.
func (b *builder) copyPartition(ctx context.Context, input inputPartition, left int64) error {
	p, err := openPartition(ctx, input.from.Folder, input.id)
	if err != nil {
		return err
	}
	defer p.close()
	if b.open.docs > 0 && !b.open.hasRoomFor(input.docs, input.tokens) {
		if err := b.cut(ctx); err != nil {
			return err
		}
	}
	isSmall := input.docs <= max(keepRatio*left, maxRunDocs) && b.open.hasRoomFor(input.docs, input.tokens)
	if isSmall || b.open.docs > 0 || !input.sameFormat {
		return b.addPartition(ctx, p, input.mapRows)
	}
	// The open partition is empty, so it can give up its id.
	copying := &partitionRemapping{partition: p, newID: b.open.id, job: &segment.Remap{Budget: b.Budget, From: input.from, To: b.To}}
	b.open.id++
	return copying.run(ctx, input.mapRows)
}

// addPartition adds a partition's live documents and their postings to the open one.
func (b *builder) addPartition(ctx context.Context, p *partition, mapRows rowmap.MapRows) error {
	addresses, err := p.docs.Leaf(addressColumn)
	if err != nil {
		return err
	}
	survivors, ids, err := rowrefs.FindSurvivors(ctx, &parallel.Worker{PageBytes: b.pageBytes}, p.docs, addresses, mapRows)
	if err != nil || survivors.Kept == 0 {
		return err
	}
	copied, err := b.addPostings(ctx, p, survivors)
	if err != nil {
		return err
	}
	var tokens []copiedToken
	err = p.eachToken(ctx, len(copied), func(token []byte, id int) {
		if copied[id].words > 0 {
			tokens = append(tokens, copiedToken{b.open.number(token), copied[id].words, copied[id].at})
			copied[id].words = 0
		}
	})
	if err != nil {
		return err
	}
	slices.SortFunc(tokens, func(a, b copiedToken) int { return cmp.Compare(a.token, b.token) })
	b.open.copied = append(b.open.copied, tokens)
	return b.addDocs(ctx, p, survivors, ids)
}

// addPostings returns an entry for each of the partition's own token ids.
func (b *builder) addPostings(ctx context.Context, p *partition, survivors *rowrefs.Survivors) ([]copiedToken, error) {
	// Decoded, postings are several times larger.
	r, err := p.readPostings(ctx, survivors, b.pageBytes/4)
	if err != nil {
		return nil, err
	}
	copied, firstDoc := make([]copiedToken, len(r.counts)), uint32(b.open.docs)
	filters, buffers := make([]*postingFilter, b.Budget.Workers), make([][]uint32, b.Budget.Workers)
	return copied, parallel.Run(ctx, b.Budget, len(r.stripes)-1, func(ctx context.Context, w *parallel.Worker, stripe int) error {
		words := &buffers[w.Index]
		if *words = (*words)[:0]; filters[w.Index] == nil {
			filters[w.Index] = r.newFilter(func(docs, frequencies, positions []uint32) {
				if len(docs) == 0 {
					return
				}
				for i := range docs {
					docs[i] += firstDoc
				}
				*words = append(append(*words, uint32(len(docs)), uint32(len(positions))), docs...)
				*words = append(append(*words, frequencies...), positions...)
			})
		}
		start := 0
		err := r.filterStripe(ctx, w, filters[w.Index], stripe, func(token int) {
			copied[token], start = copiedToken{words: len(*words) - start, at: 4 * int64(start)}, len(*words)
		})
		if err != nil {
			return err
		}
		at, err := b.open.scratch.Put(buf.Bytes(*words))
		for token := r.stripes[stripe]; token < r.stripes[stripe+1]; token++ {
			copied[token].at += at
		}
		return err
	})
}

// addDocs makes runs without entries of the survivors.
func (b *builder) addDocs(ctx context.Context, p *partition, survivors *rowrefs.Survivors, ids []uint64) error {
	columns := make([][]uint32, 1+b.depth)
	for i := range columns {
		name := docLengthColumn
		if i > 0 {
			name = placeColumn(i - 1)
		}
		err := eachCount(ctx, p.docs, name, func(row int, values []uint32) {
			for from, to := range survivors.Runs(row, row+len(values)) {
				columns[i] = append(columns[i], values[from-row:to-row]...)
			}
		})
		if err != nil {
			return err
		}
	}
	var packed []byte
	for from := 0; from < len(ids); from += maxRunDocs {
		to := min(from+maxRunDocs, len(ids))
		packed = append(packed[:0], buf.Bytes(ids[from:to])...)
		for _, column := range columns {
			packed = append(packed, buf.Bytes(column[from:to])...)
		}
		at, err := b.open.scratch.Put(packed)
		if err != nil {
			return err
		}
		b.open.addCopied(run{span: -1, docs: to - from, columnsAt: at}, sum(columns[0][from:to]))
	}
	return nil
}
