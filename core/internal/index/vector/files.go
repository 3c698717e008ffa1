package vector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	mainFile  = "index.idx"
	codesFile = "auxiliary.idx"

	kindKey       = "lance:index"
	partitionsKey = "lance:ivf"
	graphsKey     = "lance:hnsw"
	storageKey    = "storage_metadata"

	addressColumn = "_rowid"
	byteVector    = "fixed_size_list:uint8:*"
)

// codeColumns names the column that has the codes of each quantizer.
var codeColumns = map[string]string{"FLAT": "flat", "PQ": "__pq_code", "SQ": "__sq_code", "RQ": "_rabit_codes"}

var allowedMain = indexfile.Allowlist{
	Columns: map[string]string{
		"__flat_marker": "uint64", nodeColumn: "uint32", neighborsColumn: "list uint32", distancesColumn: "list float",
	},
	Keys: []string{kindKey, partitionsKey, graphsKey, "lance:flat"},
}

var allowedCodes = indexfile.Allowlist{
	Columns: map[string]string{
		addressColumn: "uint64", "flat": "fixed_size_list:*", "__pq_code": byteVector, "__sq_code": byteVector,
		"_rabit_codes": byteVector, "__ex_codes": byteVector, "__blocked_ex_codes": byteVector,
		"__add_factors": "float", "__scale_factors": "float", "__error_factors": "float",
		"__add_factors_ex": "float", "__scale_factors_ex": "float",
	},
	Keys: []string{kindKey, partitionsKey, storageKey, "distance_type", "lance:pq", "lance:sq", "lance:rabit"},
}

// storage is what the quantizers record of themselves. Each uses some of the fields.
type storage struct {
	Dim     int    `json:"dim"`
	NumBits uint32 `json:"num_bits"`
	Bounds  struct {
		Start float64 `json:"start"`
		End   float64 `json:"end"`
	} `json:"bounds"`

	CodebookBuffer int    `json:"codebook_position"`
	Codebook       []byte `json:"codebook_tensor"`
	ProductBits    uint32 `json:"nbits"`
	SubVectors     uint32 `json:"num_sub_vectors"`
	Dimension      int    `json:"dimension"`
	Transposed     bool   `json:"transposed"`

	RotationBuffer int    `json:"rotate_mat_position"`
	RotationSigns  []byte `json:"fast_rotation_signs"`
	Rotation       string `json:"rotation_type"`
	CodeDim        int    `json:"code_dim"`
	Packed         bool   `json:"packed"`
	Estimator      string `json:"query_estimator"`
}

// index is a segment's two files, open.
type index struct {
	main, codes *indexfile.File
	// kind is such as IVF_HNSW_SQ, and quantizer its last word.
	kind, quantizer, metric string
	hasGraphs               bool
	storageJSON             string
	storage                 storage
}

func corrupt(f *indexfile.File, format string, args ...any) error {
	return errs.New(errs.Corrupt, "%s: corrupt file: %s", f.Name, fmt.Sprintf(format, args...))
}

func open(ctx context.Context, folder indexfile.Folder) (*index, error) {
	main, err := folder.Open(ctx, mainFile)
	if errs.KindOf(err) == errs.Unsupported {
		if _, missing := folder.Store.Stat(ctx, folder.Path+"/"+codesFile); errors.Is(missing, fs.ErrNotExist) {
			return nil, errLegacy
		}
	}
	if err != nil {
		return nil, err
	}
	codes, err := folder.Open(ctx, codesFile)
	if err != nil {
		main.Close()
		return nil, err
	}
	x := &index{main: main, codes: codes}
	if err := x.readMetadata(); err != nil {
		x.close()
		return nil, err
	}
	return x, nil
}

func (x *index) close() {
	x.main.Close()
	x.codes.Close()
}

func (x *index) readMetadata() error {
	var head struct {
		Kind   string `json:"type"`
		Metric string `json:"distance_type"`
	}
	if err := json.Unmarshal(x.main.Schema.Metadata[kindKey], &head); err != nil {
		return corrupt(x.main, "%s: %v", kindKey, err)
	}
	x.kind, x.metric = head.Kind, strings.ToLower(head.Metric)
	x.quantizer, x.hasGraphs = splitKind(x.kind)
	if codeColumns[x.quantizer] == "" {
		return errs.New(errs.Unsupported, "the vector index type %q is unknown", x.kind)
	}
	if _, ok := pb.VectorDetails_Metric_value[strings.ToUpper(x.metric)]; !ok {
		return errs.New(errs.Unsupported, "the metric %q is unknown", head.Metric)
	}
	// Every partition has the same quantizer, whether it is listed once or for each.
	var entries []string
	if err := json.Unmarshal(x.codes.Schema.Metadata[storageKey], &entries); err != nil || len(entries) == 0 {
		return corrupt(x.codes, "it has no valid %s", storageKey)
	}
	x.storageJSON = entries[0]
	if err := json.Unmarshal([]byte(x.storageJSON), &x.storage); err != nil {
		return corrupt(x.codes, "%s: %v", storageKey, err)
	}
	return nil
}

// checkLayout refuses whatever might depend on the rows in a way that we do not know.
func (x *index) checkLayout() error {
	if err := errors.Join(allowedMain.Check(x.main), allowedCodes.Check(x.codes)); err != nil {
		return err
	}
	strict := json.NewDecoder(strings.NewReader(x.storageJSON))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&storage{}); err != nil {
		return errs.New(errs.Unsupported, "%s: %s: %w", x.codes.Name, storageKey, err)
	}
	buffers := 2
	if x.storage.CodebookBuffer > 0 || x.storage.RotationBuffer > 0 {
		buffers++
	}
	if x.main.GlobalBuffers() > 2 || x.codes.GlobalBuffers() > buffers {
		return errs.New(errs.Unsupported, "the vector index has an unknown global buffer")
	}
	if x.hasGraphs {
		_, err := x.graphHeads()
		return err
	}
	if x.main.Rows > 0 {
		return corrupt(x.main, "an %s index has %d rows of graph", x.kind, x.main.Rows)
	}
	return nil
}

// partitions says where a file's partitions lie.
type partitions struct {
	stored *pb.IvfPartitions
	buffer int
	// bounds has each partition's first row, and then the file's rows.
	bounds []int
}

// readPartitions allows a file without rows any counts: a merged index repeats those of its codes there.
func readPartitions(f *indexfile.File) (*partitions, error) {
	buffer, err := strconv.Atoi(string(f.Schema.Metadata[partitionsKey]))
	if err != nil || buffer < 1 {
		return nil, corrupt(f, "it has no valid %s", partitionsKey)
	}
	data, err := f.GlobalBuffer(buffer)
	if err != nil {
		return nil, err
	}
	p := &partitions{stored: &pb.IvfPartitions{}, buffer: buffer, bounds: []int{0}}
	if err := proto.Unmarshal(data, p.stored); err != nil {
		return nil, corrupt(f, "its partitions do not parse: %v", err)
	}
	for i, rows := range p.stored.RowCounts {
		if firsts := p.stored.FirstRows; len(firsts) > 0 && (i >= len(firsts) || firsts[i] != uint64(p.bounds[i])) {
			return nil, corrupt(f, "partition %d does not start where the one before it ends", i)
		}
		p.bounds = append(p.bounds, p.bounds[i]+int(rows))
	}
	if rows := p.rows(); rows != f.Rows && f.Rows > 0 {
		return nil, corrupt(f, "its partitions have %d rows of its %d", rows, f.Rows)
	}
	return p, nil
}

// partitioned is an open segment whose two files agree on their partitions.
type partitioned struct {
	*index
	// partitions are those of the codes, and graphs those of the main file.
	partitions, graphs *partitions
	codeLeaf           *batch.Leaf
	codeColumn         *file.Column
}

func (x *index) findPartitions() (p *partitioned, err error) {
	p = &partitioned{index: x}
	if p.partitions, err = readPartitions(x.codes); err != nil {
		return nil, err
	}
	if p.graphs, err = readPartitions(x.main); err != nil {
		return nil, err
	}
	if p.graphs.count() != p.partitions.count() || p.partitions.rows() != x.codes.Rows {
		return nil, corrupt(x.codes, "its partitions do not fit its rows, or those of %s", mainFile)
	}
	if p.codeLeaf, err = x.codes.Leaf(codeColumns[x.quantizer]); err != nil {
		return nil, err
	}
	p.codeColumn, err = x.codes.Column(p.codeLeaf)
	return p, err
}

func (p *partitions) count() int { return len(p.bounds) - 1 }

func (p *partitions) rows() int { return p.bounds[p.count()] }

// finish ends the new version of a file, whose partitions have new bounds. Its other global buffers are copied.
func (p *partitions) finish(from *indexfile.File, to *file.Writer, bounds []int, rows int, metadata map[string][]byte) error {
	stored := proto.CloneOf(p.stored)
	stored.FirstRows = make([]uint64, p.count())
	for i := range p.count() {
		stored.FirstRows[i], stored.RowCounts[i] = uint64(bounds[i]), uint32(bounds[i+1]-bounds[i])
	}
	for i := 1; i < from.GlobalBuffers(); i++ {
		data, err := from.GlobalBuffer(i)
		if err == nil && i == p.buffer {
			data, err = proto.Marshal(stored)
		}
		if err == nil {
			_, err = to.AddGlobalBuffer(data)
		}
		if err != nil {
			return err
		}
	}
	return to.Finish(uint64(rows), metadata)
}
