package compact

import (
	"fmt"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
)

// checkTasks refuses, before anything is written, the tasks that could not be done.
func (j *job) checkTasks(tasks []*Task) error {
	for _, task := range tasks {
		for _, fragment := range task.Fragments {
			if err := j.checkFiles(fragment, task.Fragments[0]); err != nil {
				return fmt.Errorf("fragment %d: %w", fragment.Id, err)
			}
		}
		if task.isRepack() {
			part, _, err := j.movedBy(task)
			if err == nil {
				err = rewrite.CheckSchema(part, j.version)
			}
			if err != nil {
				return err
			}
		}
	}
	// Rewrites come first.
	if len(tasks) == 0 || tasks[0].isRepack() {
		return nil
	}
	if _, err := rowid.LayoutOf(j.snapshot); err != nil {
		return err
	}
	return rewrite.CheckSchema(j.schema, j.version)
}

// copiedColumns lists the fields and columns of a fragment's files, less the spilled lineage, which is written anew.
func copiedColumns(fragment *pb.Fragment) (files int, columns [][2]int32) {
	for _, data := range fragment.Files {
		before := len(columns)
		for i, id := range data.Fields[:min(len(data.Fields), len(data.Columns))] {
			if id >= table.Tombstone {
				columns = append(columns, [2]int32{id, data.Columns[i]})
			}
		}
		files += min(1, len(columns)-before)
	}
	return files, columns
}

func (j *job) checkFiles(fragment, first *pb.Fragment) error {
	sameVersion := true
	for _, data := range j.fields.usedFiles(fragment) {
		version, err := file.VersionOf(data.MajorVersion, data.MinorVersion)
		if err != nil {
			return err
		}
		sameVersion = sameVersion && version == j.version
	}
	if *j.options.CompactionMode != modeForceCopy {
		return nil
	}
	files, columns := copiedColumns(fragment)
	_, firstColumns := copiedColumns(first)
	var obstacle string
	switch {
	case j.hasBlobs():
		obstacle = "the table has a blob column"
	case fragment.DeletionFile != nil:
		obstacle = "it has deleted rows"
	case files != 1:
		obstacle = "its columns are not in one data file"
	case !sameVersion:
		obstacle = "its file is not of format " + j.version.String()
	case !slices.Equal(columns, firstColumns):
		obstacle = fmt.Sprintf("its file holds other columns than that of fragment %d", first.Id)
	default:
		return nil
	}
	return errs.New(errs.Refused, "%s is impossible, since %s; use %s or leave compaction_mode unset", modeForceCopy, obstacle, modeTryCopy)
}

func (j *job) hasBlobs() bool {
	return j.schema.HasSidecars() || slices.ContainsFunc(j.snapshot.Manifest.Fields, func(field *pb.Field) bool {
		return j.schema.Field(field.Id).IsLegacyBlob()
	})
}
