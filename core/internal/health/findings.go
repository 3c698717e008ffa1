package health

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// The words for Finding.Check.
const (
	checkManifest     = "manifest"
	checkDataFile     = "data_file"
	checkBlob         = "blob"
	checkDeletionFile = "deletion_file"
	checkRowIDs       = "row_ids"
	checkIndex        = "index"
)

// capped keeps the first of some findings, and counts them all.
type capped struct {
	first []Finding
	count int64
}

// findings sorts problems into faults and what could not be checked.
type findings struct {
	limit             int
	faults, unchecked capped
	// failure is a problem that says nothing about the table, such as a storage that does not answer.
	failure error
}

// add takes a problem, or nil, and says whether it was nil. where has everything but the message.
func (f *findings) add(where Finding, problem error) bool {
	if problem == nil {
		return true
	}
	where.Message = problem.Error()
	switch kind := errs.KindOf(problem); {
	case isMissing(problem):
		where.Message = "a file is missing: " + where.Message
		f.keep(&f.faults, where)
	case kind == errs.Unsupported:
		f.keep(&f.unchecked, where)
	case kind != errs.IO && kind != errs.Cancelled && kind != errs.Internal:
		f.keep(&f.faults, where)
	case f.failure == nil:
		f.failure = problem
	}
	return false
}

// isMissing includes a path that no file can have, such as one with a zero byte.
func isMissing(problem error) bool {
	causes := []error{fs.ErrNotExist, syscall.EINVAL, syscall.ENOTDIR, syscall.EISDIR, syscall.ENAMETOOLONG}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(problem, cause) })
}

func (f *findings) keep(list *capped, finding Finding) {
	// What holds for a whole table or column is met in many fragments, and said once.
	if finding.FragmentID == nil && finding.Index == nil && slices.Contains(list.first, finding) {
		return
	}
	if list.count++; len(list.first) < f.limit {
		list.first = append(list.first, finding)
	}
}

func (f *findings) merge(other *findings) {
	for into, from := range map[*capped]capped{&f.faults: other.faults, &f.unchecked: other.unchecked} {
		for _, finding := range from.first {
			f.keep(into, finding)
		}
		into.count += from.count - int64(len(from.first))
	}
}
