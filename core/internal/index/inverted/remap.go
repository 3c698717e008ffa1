package inverted

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	head, err := readSupportedHead(ctx, job.From)
	if err != nil {
		return segment.Written{}, err
	}
	mapAll := unlessHidden(job.Addresses.MapAll, head.hidden)
	from, to := job.Range.Of(len(head.partitions))
	head.partitions = head.partitions[from:to]
	err = head.eachPartition(ctx, job.From.Folder, func(p *partition) error {
		return (&partitionRemapping{partition: p, job: job, newID: p.id}).run(ctx, mapAll)
	})
	if err != nil || job.Range.IsPart() {
		return segment.Written{}, err
	}
	return copyHead(ctx, job)
}

// joinRanges copies the partitions, each of which has its own tokens and files.
func joinRanges(ctx context.Context, job *segment.Remap, ranges []indexfile.Folder) (segment.Written, error) {
	head, err := readSupportedHead(ctx, job.From)
	for i := 0; i < len(ranges) && err == nil; i++ {
		from, to := segment.Range{Index: i, Count: len(ranges)}.Of(len(head.partitions))
		kinds := []string{docsFile, tokensFile, postingsFile}
		err = parallel.Run(ctx, job.Budget, (to-from)*len(kinds), func(ctx context.Context, _ *parallel.Worker, at int) error {
			return job.To.CopyFile(ctx, ranges[i], partFile(head.partitions[from+at/len(kinds)], kinds[at%len(kinds)]))
		})
	}
	if err != nil {
		return segment.Written{}, err
	}
	return copyHead(ctx, job)
}

func copyHead(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	if err := job.To.CopyFile(ctx, job.From.Folder, headFile); err != nil || job.From.TypeURL != "" || len(job.From.Details) > 0 {
		return segment.Written{Details: job.From.Details, Version: job.From.Version}, err
	}
	// Once it names its type, readers go by its details and no longer by its files.
	return detailsFromFiles(ctx, job.From)
}

// unlessHidden drops the documents of hidden fragments, since under new addresses queries would see them again.
func unlessHidden(mapAll rowmap.MapRows, hidden *roaring.Bitmap) rowmap.MapRows {
	if hidden.IsEmpty() {
		return mapAll
	}
	return func(rows []uint64) int {
		rowmap.DropWhere(rows, func(address uint64) bool { return hidden.Contains(uint32(address >> 32)) })
		return mapAll(rows)
	}
}

type partitionRemapping struct {
	*partition
	job       *segment.Remap
	newID     uint64
	survivors *rowrefs.Survivors
	corpus    corpus
}

// create starts the new version of one of the partition's files.
func (p *partitionRemapping) create(ctx context.Context, kind string, like *indexfile.File) (*file.Writer, error) {
	return p.job.To.Create(ctx, partFile(p.newID, kind), like.Version, like.Leaves, 0)
}

func (p *partitionRemapping) run(ctx context.Context, mapAll func([]uint64) int) error {
	if err := p.writeDocs(ctx, mapAll); err != nil {
		return err
	}
	if p.survivors.Kept == p.survivors.Rows {
		return p.copyFiles(ctx, postingsFile, tokensFile)
	}
	counts, err := p.writePostings(ctx)
	if err != nil {
		return err
	}
	if !slices.Contains(counts, 0) {
		return p.copyFiles(ctx, tokensFile)
	}
	return p.dropTokens(ctx, counts)
}

func (p *partitionRemapping) copyFiles(ctx context.Context, kinds ...string) error {
	return parallel.Run(ctx, p.job.Budget, len(kinds), func(ctx context.Context, _ *parallel.Worker, i int) error {
		return p.job.To.CopyFileAs(ctx, p.job.From.Folder, partFile(p.id, kinds[i]), partFile(p.newID, kinds[i]))
	})
}

// writeDocs keeps the documents' order. Readers assume none of their addresses.
func (p *partitionRemapping) writeDocs(ctx context.Context, mapAll func([]uint64) int) error {
	addresses, err := p.docs.Leaf(addressColumn)
	if err != nil {
		return err
	}
	out, err := p.create(ctx, docsFile, p.docs)
	if err != nil {
		return err
	}
	if p.survivors, err = rowrefs.RemapColumn(ctx, p.job.Budget, p.docs, addresses, out, mapAll); err != nil {
		return err
	}
	for _, leaf := range p.docs.Leaves {
		if leaf == addresses {
			continue
		}
		if err := p.survivors.KeepColumn(ctx, p.job.Budget, p.docs, leaf, out); err != nil {
			return err
		}
	}
	metadata := maps.Clone(p.docs.Schema.Metadata)
	if p.survivors.Kept < p.survivors.Rows {
		total, err := p.readCorpus(ctx)
		if err != nil {
			return err
		}
		if _, ok := metadata[totalTokensKey]; ok {
			metadata[totalTokensKey] = decimal(uint64(total))
		}
	}
	return out.Finish(uint64(p.survivors.Kept), metadata)
}

// readCorpus reads the survivors' lengths, and returns their sum.
func (p *partitionRemapping) readCorpus(ctx context.Context) (total int, err error) {
	p.corpus.lengths = make([]uint16, 0, p.survivors.Kept)
	err = eachCount(ctx, p.docs, docLengthColumn, func(row int, lengths []uint32) {
		for from, to := range p.survivors.Runs(row, row+len(lengths)) {
			for _, length := range lengths[from-row : to-row] {
				total += int(length)
				p.corpus.lengths = append(p.corpus.lengths, uint16(min(length, math.MaxUint16)))
			}
		}
	})
	p.corpus.averageLength = float32(total) / float32(p.survivors.Kept)
	return total, err
}

// writePostings returns how many documents each token now has.
func (p *partitionRemapping) writePostings(ctx context.Context) (counts []uint32, err error) {
	r, err := p.readPostings(ctx, p.survivors, p.job.Budget.PageBytes)
	if err != nil {
		return nil, err
	}
	created, err := p.create(ctx, postingsFile, p.postings)
	if err != nil {
		return nil, err
	}
	out, workers := newInvertWriter(created, len(r.stripes)-1, r.counts), p.job.Budget.Workers
	filters, writers := make([]*postingFilter, workers), make([]*postingWriter, workers)
	err = parallel.Run(ctx, p.job.Budget, len(r.stripes)-1, func(ctx context.Context, w *parallel.Worker, i int) error {
		if filters[w.Index] == nil {
			writers[w.Index] = out.newPostingWriter(p.blockFormat(), &p.corpus)
			filters[w.Index] = r.newFilter(writers[w.Index].add)
		}
		if err := r.filterStripe(ctx, w, filters[w.Index], i, func(token int) { out.endToken(writers[w.Index], token) }); err != nil {
			return err
		}
		return out.endStripe(&w.Encoder, writers[w.Index], i)
	})
	if err != nil {
		return nil, err
	}
	metadata := maps.Clone(p.postings.Schema.Metadata)
	delete(metadata, groupsKey)
	return r.counts, out.finish(p.job.Budget.PageBytes, metadata)
}

// dropTokens drops the tokens without documents, which fuzzy queries would otherwise still expand to.
// It changes counts.
func (p *partitionRemapping) dropTokens(ctx context.Context, counts []uint32) error {
	ids, kept := counts, uint32(0)
	for token, count := range counts {
		if ids[token] = noToken; count > 0 {
			ids[token], kept = kept, kept+1
		}
	}
	stored, err := readOnlyValue(ctx, p.tokens, fstColumn)
	if err != nil {
		return err
	}
	fst, tokenBytes, err := renumberTokens(ctx, stored, ids)
	if err != nil {
		return errs.New(errs.KindOf(err), "%s: %w", p.tokens.Name, err)
	}
	out, err := p.create(ctx, tokensFile, p.tokens)
	if err != nil {
		return err
	}
	return writeTokens(out, fst, kept, tokenBytes, p.tokens.Schema.Metadata)
}
