package inverted

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// A piecewise build leaves each piece's partitions and head in the staging folder. Their numbers have the id of the
// piece's first fragment in the upper half.

const headKind = "metadata"

// fileName is that of one of a partition's files, or with headKind that of the head.
func (b *builder) fileName(partition uint64, kind string) string {
	switch {
	case b.IsPiece:
		return stagedFile(b.partitionID(partition), kind)
	case kind == headKind:
		return headFile
	}
	return partFile(partition, kind)
}

func (b *builder) partitionID(partition uint64) uint64 {
	if b.IsPiece {
		return uint64(b.Rows.Fragments[0].ID)<<32 | partition
	}
	return partition
}

func stagedFile(partition uint64, kind string) string {
	return stagingFolder + "/" + partFile(partition, kind)
}

// removeStaged removes the staged files whose partition is wanted.
func removeStaged(ctx context.Context, folder indexfile.Folder, isWanted func(partition uint64) bool) error {
	staging := path.Join(folder.Path, stagingFolder)
	listed, err := folder.Store.List(ctx, staging)
	for i := 0; i < len(listed) && err == nil; i++ {
		var partition uint64
		if _, unknown := fmt.Sscanf(listed[i].Name, "part_%d_", &partition); unknown == nil && isWanted(partition) {
			err = folder.Store.Delete(ctx, path.Join(staging, listed[i].Name))
		}
	}
	return err
}

// startPiece removes what an earlier try at the same piece left.
func (b *builder) startPiece(ctx context.Context) error {
	return removeStaged(ctx, b.To.Folder, func(partition uint64) bool { return partition>>32 == b.partitionID(0)>>32 })
}

// joined is the heads of all the pieces.
type joined struct {
	metadata   map[string][]byte
	partitions []uint64
	hidden     *roaring.Bitmap
}

func (j *joined) add(ctx context.Context, folder indexfile.Folder, name string) error {
	f, err := folder.Open(ctx, name)
	if err != nil {
		return err
	}
	defer f.Close()
	h, err := parseHead(ctx, f)
	if err != nil {
		return err
	} else if h.unknown != nil {
		return h.unknown
	}
	metadata := maps.Clone(f.Schema.Metadata)
	maps.DeleteFunc(metadata, func(key string, _ []byte) bool { return key == partitionsKey || key == memoryKey || key == workersKey })
	if j.metadata == nil {
		j.metadata = metadata
	}
	var ours, theirs settings
	if json.Unmarshal(j.metadata[parametersKey], &ours) != nil || json.Unmarshal(h.parameters, &theirs) != nil {
		return corrupt(f, "its parameters do not parse")
	} else if !reflect.DeepEqual(ours, theirs) || h.format != string(j.metadata[formatKey]) {
		return errs.New(errs.Invalid, "%s: this piece was built with other parameters than the first", f.Name)
	}
	j.partitions = append(j.partitions, h.partitions...)
	j.hidden.Or(h.hidden)
	return nil
}

// joinPieces can be called again after a failure, or a success.
func joinPieces(ctx context.Context, to *indexfile.Output, stages *work.Stages) error {
	switch _, err := to.Store.Stat(ctx, path.Join(to.Path, headFile)); {
	case errors.Is(err, fs.ErrNotExist):
		if err := copyPieces(ctx, to, stages); err != nil {
			return err
		}
	case err != nil:
		return err
	}
	return removeStaged(ctx, to.Folder, func(uint64) bool { return true })
}

func copyPieces(ctx context.Context, to *indexfile.Output, stages *work.Stages) error {
	listed, err := to.Store.List(ctx, path.Join(to.Path, stagingFolder))
	if listed = slices.DeleteFunc(listed, func(file store.Info) bool { return !strings.HasSuffix(file.Name, "_"+headFile) }); err == nil && len(listed) == 0 {
		return errs.New(errs.Invalid, "%s has no pieces of an INVERTED index: build them with this index_uuid first", to.Store.Location(to.Path))
	}
	all := joined{hidden: roaring.New()}
	stages.Begin("read_partition_metadata", work.Files, len(listed))
	for i := 0; i < len(listed) && err == nil; i++ {
		err = all.add(ctx, to.Folder, path.Join(stagingFolder, listed[i].Name))
	}
	if err != nil {
		return err
	}
	slices.Sort(all.partitions)
	kinds, renumbered := []string{docsFile, tokensFile, postingsFile}, []uint64{}
	stages.Begin("remap_partition_files", work.Files, len(kinds)*len(all.partitions))
	for i, partition := range all.partitions {
		for _, kind := range kinds {
			name := partFile(uint64(i), kind)
			if err := cmp.Or(to.Store.Delete(ctx, path.Join(to.Path, name)), to.CopyFileAs(ctx, to.Folder, stagedFile(partition, kind), name)); err != nil {
				return err
			}
			stages.Advance(work.Files, 1)
		}
		renumbered = append(renumbered, uint64(i))
	}
	stages.Begin("write_merged_metadata", work.Files, 1)
	return writeHead(ctx, to, headFile, renumbered, all.hidden, all.metadata)
}
