package fm

import (
	"context"
	"encoding/hex"
	"maps"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

const (
	lengthKey, nodesKey, treeRowsKey   = "bwt_len", "num_bwt_nodes", "total_wavelet_rows"
	rowsKey, startsKey                 = "row_ids", "doc_start_positions"
	topologyKey, codesKey, smallerKey  = "tree_topology", "huffman_codes", "c_table"
	sampleRowsKey, samplesKey, rateKey = "num_sa_blocks", "sa_samples_len", "sa_sample_rate"
	alphabetKey                        = "alphabet_size"
	// fingerprintKey lets stock Lance resume a build. Readers do without it.
	fingerprintKey = "partition_fingerprint"

	// A row of the file has a block of one node's bits, or of samples.
	blockWords = 4096
	sampleRate = 32
	// samplesNode stands in the rows of samples.
	samplesNode = math.MaxUint32

	// Each document ends with a separator, and the text with a terminator. Neither is in any document.
	separator, terminator = 0xff, 0
)

var partitionName = regexp.MustCompile(`^part_\d+_fm\.lance$`)

func layoutOf(name string) *indexfile.Layout {
	return &indexfile.Layout{
		Name: name,
		Columns: []indexfile.Column{
			{Name: "node_id", Type: "uint32"}, {Name: "block_id", Type: "uint32"}, {Name: "words", Type: "large_binary"},
			{Name: "prefix_rank", Type: "uint64"}, {Name: "bit_len", Type: "uint64"},
		},
		Keys: []string{
			lengthKey, nodesKey, treeRowsKey, rowsKey, startsKey, topologyKey, codesKey, smallerKey, sampleRowsKey, samplesKey, rateKey,
			alphabetKey, fingerprintKey,
		},
	}
}

func partitionNames(ctx context.Context, s *segment.Segment) (names []string, _ error) {
	err := s.CheckFiles(ctx, func(name string) bool {
		names = append(names, name)
		return partitionName.MatchString(name)
	})
	if err == nil && len(names) == 0 {
		err = errs.New(errs.Corrupt, "%s: the index has no partition files", s.Store.Location(s.Path))
	}
	return names, err
}

// partition is an open file. starts has where each of the rows' documents is in the text, and then the terminator.
type partition struct {
	*indexfile.File
	length       int
	rows, starts []uint64
}

func (p *partition) corrupt(why string) error {
	return errs.New(errs.Corrupt, "%s: corrupt file: %s", p.Name, why)
}

func openPartition(ctx context.Context, folder indexfile.Folder, name string) (*partition, error) {
	f, err := layoutOf(name).Open(ctx, folder)
	if err != nil {
		return nil, err
	}
	p := &partition{File: f}
	if err := p.readMetadata(); err != nil {
		f.Close()
		return nil, err
	}
	return p, nil
}

// numbers returns nil for a value that is not some.
func (p *partition) numbers(key string) []uint64 {
	text := p.Schema.Metadata[key]
	numbers := make([]uint64, len(text)/16)
	if len(text)%16 != 0 {
		return nil
	} else if _, err := hex.Decode(buf.Bytes(numbers), text); err != nil {
		return nil
	}
	return numbers
}

func (p *partition) readMetadata() (err error) {
	if p.length, err = p.MetadataCount(lengthKey); err != nil {
		return err
	}
	p.rows, p.starts = p.numbers(rowsKey), append(p.numbers(startsKey), uint64(max(1, p.length)-1))
	isSound := p.rows != nil && len(p.starts) == len(p.rows)+1 && p.starts[0] == 0
	for i := 1; i < len(p.starts) && isSound; i++ {
		isSound = p.starts[i-1] < p.starts[i]
	}
	if !isSound {
		return p.corrupt("its documents do not fit its text")
	}
	return nil
}

// readText works the text out from its transform. It is good until the workspace is used again.
func (p *partition) readText(ctx context.Context, w *parallel.Worker, space *workspace) ([]byte, error) {
	if len(p.rows) == 0 {
		return nil, nil
	} else if p.length > math.MaxInt32 {
		return nil, errs.New(errs.Unsupported, "%s: a partition of over 2 GiB of text is not supported", p.Name)
	}
	stored, _ := hex.AppendDecode(nil, p.Schema.Metadata[topologyKey])
	t := parseTopology(stored)
	if err := p.readBits(ctx, w, t); err != nil {
		return nil, err
	}
	if len(t) == 0 || len(t[0].words) != (p.length+63)/64 {
		return nil, p.corrupt("its tree does not fit its text")
	}
	space.resize(p.length)
	if !t.decode(0, space.transform, space.spare) || !space.invert() {
		return nil, p.corrupt("its tree is not that of a text")
	}
	for _, start := range p.starts[1:] {
		if space.spare[start-1] != separator {
			return nil, p.corrupt("its documents do not fit its text")
		}
	}
	return space.spare, nil
}

func (p *partition) readBits(ctx context.Context, w *parallel.Worker, t tree) error {
	var nodes []uint32
	err := p.Each(ctx, w, p.Leaves[0], func(b *batch.Batch) error {
		b.Flatten()
		nodes = append(nodes, buf.View[uint32](b.Data)...)
		return nil
	})
	if err != nil {
		return err
	}
	return p.Each(ctx, w, p.Leaves[2], func(b *batch.Batch) error {
		b.Flatten()
		for row := range b.Rows {
			if node := nodes[row]; int(node) < len(t) {
				for word := range slices.Chunk(b.At(&b.Leaf.Shape, row), 8) {
					if len(word) == 8 {
						t[node].words = append(t[node].words, le.Uint64(word))
					}
				}
			}
		}
		nodes = nodes[b.Rows:]
		return nil
	})
}

func hexOf(numbers []uint64) []byte { return hex.AppendEncode([]byte{}, buf.Bytes(numbers)) }

// copyTo writes the partition as it is, but for its rows.
func (p *partition) copyTo(ctx context.Context, w *parallel.Worker, to *indexfile.Output, name string) error {
	out, err := to.Create(ctx, name, p.Version, p.Leaves, p.Size)
	if err != nil {
		return err
	}
	for _, leaf := range p.Leaves {
		column, err := p.Column(leaf)
		if err == nil {
			w.Reader.Cursor.Open(ctx, column, leaf)
			err = w.CopyColumn(ctx, column, leaf, out)
		}
		if err != nil {
			return err
		}
	}
	metadata := maps.Clone(p.Schema.Metadata)
	metadata[rowsKey] = hexOf(p.rows)
	delete(metadata, fingerprintKey)
	return out.Finish(uint64(p.Rows), metadata)
}

// blockWriter gathers the rows of a file.
type blockWriter struct{ columns [5]batch.Batch }

func (b *blockWriter) add(node uint32, words []uint64, length int) (rows int) {
	var ones uint64
	for block := range slices.Chunk(words, blockWords) {
		for i, value := range [][]byte{
			le.AppendUint32(nil, node), le.AppendUint32(nil, uint32(rows)), buf.Bytes(block), le.AppendUint64(nil, ones), le.AppendUint64(nil, uint64(length)),
		} {
			b.columns[i].Append(value)
		}
		for i := 0; i < len(block) && node != samplesNode; i++ {
			ones += uint64(bits.OnesCount64(block[i]))
		}
		rows++
	}
	return rows
}

// write indexes some documents, and forgets them.
func (d *documents) write(ctx context.Context, w *parallel.Worker, to *indexfile.Output, name string, space *workspace) error {
	leaves, err := indexfile.Leaves(layoutOf(name).Columns...)
	if err != nil {
		return err
	}
	// The bits of a tree do not compress.
	leaves[2].Hints.Raw = true
	var blocks blockWriter
	for i, leaf := range leaves {
		blocks.columns[i].Reset(leaf)
	}
	if len(d.rows) > 0 {
		d.text = append(d.text, terminator)
	}
	samples, counts := space.transformText(d.text)
	t, treeRows := newTree(counts), 0
	t.encode(space.transform, space.spare, counts)
	for id, n := range t {
		treeRows += blocks.add(uint32(id), n.words, n.length)
	}
	sampleRows, smaller := blocks.add(samplesNode, samples, len(samples)), make([]uint64, 257)
	for symbol, count := range counts {
		smaller[symbol+1] = smaller[symbol] + uint64(count)
	}
	metadata := map[string][]byte{
		rowsKey: hexOf(d.rows), startsKey: hexOf(d.starts), smallerKey: hexOf(smaller),
		topologyKey: hex.AppendEncode(nil, t.topology()), codesKey: hex.AppendEncode(nil, t.codes()),
	}
	for key, number := range map[string]int{
		lengthKey: len(d.text), nodesKey: len(t), treeRowsKey: treeRows, sampleRowsKey: sampleRows, samplesKey: len(samples), rateKey: sampleRate, alphabetKey: 256,
	} {
		metadata[key] = strconv.AppendInt(nil, int64(number), 10)
	}
	d.text, d.rows, d.starts = d.text[:0], d.rows[:0], d.starts[:0]
	return to.WriteColumns(ctx, &w.Encoder, name, blocks.columns[:], metadata)
}
