package compact

import (
	"cmp"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
)

// repack is the top-level columns of one fragment that move into one new file. Its rows stay where they are.
type repack struct {
	roots []int32
	// bytes is the size of the files that hold them.
	bytes int64
}

// repacker chooses those columns as stock Lance does: whole files are joined, and only files that are then dropped.
type repacker struct {
	fields fieldTypes
	// rootOf maps each field to its top-level one.
	rootOf map[int32]int32
	// leavesOf has the fields that get a column in every format, by top-level field. One with a blob has none.
	leavesOf map[int32][]int32
	// isLeaf is true of the same fields, and of those in blob columns.
	isLeaf   map[int32]bool
	maxFiles int
}

func newRepacker(s *schema.Schema, fields fieldTypes, maxFiles int64) *repacker {
	r := &repacker{fields: fields, rootOf: map[int32]int32{}, leavesOf: map[int32][]int32{}, isLeaf: map[int32]bool{}, maxFiles: int(maxFiles)}
	for id := range fields {
		field := s.Field(id)
		r.isLeaf[id] = len(field.Children) == 0 || field.IsPacked() || field.IsBlobV2()
		for field.Parent != nil {
			field = field.Parent
		}
		r.rootOf[id] = field.Id
	}
	for _, root := range s.Roots {
		leaves, err := batch.Leaves([]*schema.Field{root})
		if err != nil || slices.ContainsFunc(leaves, func(leaf *batch.Leaf) bool { return leaf.Blob != batch.NoBlob }) {
			continue
		}
		for _, leaf := range leaves {
			r.leavesOf[root.Id] = append(r.leavesOf[root.Id], leaf.Field.Id)
		}
	}
	return r
}

// heldFile is a data file, and the top-level fields of which it has a leaf.
type heldFile struct {
	*pb.DataFile
	roots []int32
}

func rootsOf(files []*heldFile) (roots []int32) {
	for _, each := range files {
		roots = append(roots, each.roots...)
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

func (f *heldFile) sharesAny(roots []int32) bool {
	return slices.ContainsFunc(f.roots, func(root int32) bool { return slices.Contains(roots, root) })
}

// without returns the files that do not match.
func without(files []*heldFile, matches func(*heldFile) bool) []*heldFile {
	return slices.DeleteFunc(slices.Clone(files), matches)
}

// choose returns nil if the fragment is within the limit, or has no two files that could go.
func (r *repacker) choose(fragment *pb.Fragment) *repack {
	used := r.fields.usedFiles(fragment)
	if len(used) <= r.maxFiles {
		return nil
	}
	files, held := r.describe(used)
	tiedToLineage := rootsOf(without(files, func(f *heldFile) bool { return !rowid.HoldsLineage(fragment, f.DataFile) }))
	mustStay := func(root int32) bool {
		return r.leavesOf[root] == nil || slices.ContainsFunc(r.leavesOf[root], func(id int32) bool { return !held[id] })
	}
	joined := r.droppable(without(files, func(f *heldFile) bool { return f.sharesAny(tiedToLineage) || slices.ContainsFunc(f.roots, mustStay) }))
	if joined == nil {
		return nil
	}
	if len(joined) == len(files) && r.maxFiles > 1 {
		joined = r.keepingOne(joined)
	}
	chosen := &repack{roots: rootsOf(joined)}
	for _, each := range files {
		if each.sharesAny(chosen.roots) {
			chosen.bytes += int64(each.Size)
		}
	}
	return chosen
}

// describe leaves out a file that has only the header of a struct. held is the leaves that some file has.
func (r *repacker) describe(used []*pb.DataFile) (files []*heldFile, held map[int32]bool) {
	held = map[int32]bool{}
	for _, data := range used {
		each := &heldFile{DataFile: data}
		for _, id := range data.Fields {
			if r.isLeaf[id] {
				held[id], each.roots = true, append(each.roots, r.rootOf[id])
			}
		}
		if each.roots = rootsOf([]*heldFile{each}); each.roots != nil {
			files = append(files, each)
		}
	}
	return files, held
}

// droppable narrows some files to those that moving all their columns would empty, or to none if that is fewer than two.
func (r *repacker) droppable(files []*heldFile) []*heldFile {
	for len(files) >= 2 {
		roots := rootsOf(files)
		emptied := without(files, func(f *heldFile) bool { return r.outlives(f, roots) })
		if len(emptied) == len(files) {
			return files
		}
		files = emptied
	}
	return nil
}

func (r *repacker) outlives(f *heldFile, moved []int32) bool {
	return slices.ContainsFunc(f.Fields, func(id int32) bool { return r.fields.has(id) && !slices.Contains(moved, r.rootOf[id]) })
}

// keepingOne spares a file if it can: the largest for choice, and in the way that leaves the fewest.
func (r *repacker) keepingOne(all []*heldFile) []*heldFile {
	slices.SortStableFunc(all, func(a, b *heldFile) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(len(b.roots), len(a.roots)))
	})
	best, bestCost := all, 2*len(all)+1
	for _, kept := range all {
		others := r.droppable(without(all, func(f *heldFile) bool { return f == kept }))
		if !r.outlives(kept, rootsOf(others)) {
			others = nil
		}
		for _, joined := range [][]*heldFile{r.droppable(without(all, func(f *heldFile) bool { return f.sharesAny(kept.roots) })), others} {
			roots := rootsOf(joined)
			cost := len(without(all, func(f *heldFile) bool { return !r.outlives(f, roots) }))
			if slices.Contains(joined, all[0]) {
				cost += len(all)
			}
			if joined != nil && cost < bestCost {
				best, bestCost = joined, cost
			}
		}
		if bestCost == 1 {
			break
		}
	}
	return best
}
