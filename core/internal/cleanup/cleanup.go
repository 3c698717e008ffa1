package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// ErrManaged is the refusal to clean a table whose versions a namespace manages.
var ErrManaged = errs.New(errs.Unsupported, "cleanup is not supported where a namespace manages the table's versions: "+
	"the namespace would go on listing those that were removed")

// refreshInterval is how stale a survey may grow while files are being removed.
const refreshInterval = 10 * time.Second

// job is one cleanup, with those of the branches that it cleans first.
type job struct {
	remover
	warn func(message string)
	// explanation is nil unless this is a dry run.
	explanation *Explanation
	// ignored holds the manifests that a dry run has counted as removed.
	ignored map[string]bool
	// manifests counts those that the last survey read, on any branch.
	manifests int64
}

// Run removes the selected versions below the snapshot's, and the files that no other version needs.
func Run(ctx context.Context, snapshot *table.Snapshot, options Options, warn func(message string)) (Stats, error) {
	return (&job{remover: remover{options: options}, warn: warn}).run(ctx, snapshot)
}

func (j *job) run(ctx context.Context, snapshot *table.Snapshot) (Stats, error) {
	err := j.clean(ctx, snapshot, j.options)
	if j.firstFailure != nil {
		j.warn(fmt.Sprintf("the cleanup could not remove %d files, the first because of: %v", j.stats.FailedDeletes, j.firstFailure))
	}
	if err != nil && j.stats.BytesRemoved > 0 {
		err = fmt.Errorf("the cleanup stopped after it had removed %d versions and %d bytes: %w", j.stats.OldVersions, j.stats.BytesRemoved, err)
	}
	return j.stats, err
}

// Explain says what Run would remove.
func Explain(ctx context.Context, snapshot *table.Snapshot, options Options) (Explanation, error) {
	result := Explanation{ReadVersion: snapshot.Version(), CandidateFiles: []File{}, Warnings: []string{}}
	result.CandidateFileLimit = valueOr(options.MaxFiles, defaultMaxFiles)
	j := &job{remover: remover{options: options}, explanation: &result, ignored: map[string]bool{}}
	j.warn = func(message string) { result.Warnings = append(result.Warnings, message) }
	if err := j.clean(ctx, snapshot, options); err != nil {
		return Explanation{}, err
	}
	if result.CandidateFilesTruncated {
		j.warn(fmt.Sprintf("candidate_files truncated to %d entries", result.CandidateFileLimit))
	}
	return result, nil
}

func (j *job) clean(ctx context.Context, snapshot *table.Snapshot, options Options) error {
	if err := options.Check(); err != nil {
		return err
	} else if snapshot.Table.IsManaged() {
		return ErrManaged
	}
	options, err := options.withTableRetention(snapshot)
	if err != nil {
		return err
	}
	s, err := j.survey(ctx, snapshot, options)
	if err != nil {
		return err
	}
	s.warnOfRetention(j.warn)
	branches := s.referencedBranches()
	if len(branches) > 0 && valueOr(options.CleanReferencedBranches, false) {
		if err := j.cleanBranches(ctx, s.main, branches); err != nil {
			return err
		}
		if s, err = j.survey(ctx, snapshot, options); err != nil {
			return err
		}
	}
	found, err := s.findLitter(ctx)
	if err != nil {
		return err
	}
	if s.hasUnknownFields {
		j.warn("files that no version names were left alone, since some fragments have fields that this lancecompact does not know")
	}
	defer func() {
		if s.blobs.doubt != nil {
			j.warn(fmt.Sprintf("no blob was removed, since it cannot be told which ones the kept versions need: %v", s.blobs.doubt))
		}
	}()
	if j.explanation == nil {
		return j.sweep(ctx, s, found)
	}
	j.explanation.ReferencedBranches = branches
	return j.explain(s, found)
}

func (j *job) survey(ctx context.Context, snapshot *table.Snapshot, options Options) (*survey, error) {
	s, err := newSurvey(snapshot, options, j.ignored)
	if err == nil {
		err = s.refresh(ctx)
	}
	if err != nil {
		return nil, err
	}
	j.manifests = int64(len(s.known))
	return s, s.checkTags()
}

// cleanBranches cleans each branch whose own config says that it is due.
func (j *job) cleanBranches(ctx context.Context, main *table.Table, branches []Branch) error {
	for _, branch := range branches {
		latest, err := main.Branch(ctx, branch.Name)
		if err != nil {
			return err
		}
		options, err := optionsIfDue(latest, latest.Version()-1)
		if err == nil && options != nil {
			options.CleanReferencedBranches = nil
			err = j.clean(ctx, latest, *options)
		}
		if errors.Is(err, ErrConfig) {
			j.warn(fmt.Sprintf("on the branch %q, %v", branch.Name, err))
		} else if err != nil {
			return fmt.Errorf("cleaning the branch %q: %w", branch.Name, err)
		}
	}
	return nil
}

func (j *job) explain(s *survey, found litter) error {
	root, err := store.ParseAddress(s.snapshot.Table.URI)
	result := j.explanation
	for _, file := range append(s.staleManifests(), found.files...) {
		result.Stats.count(file)
		if file.kind == kindManifest {
			j.ignored[file.owner] = true
		}
		if !valueOr(j.options.IncludeFiles, false) {
			continue
		} else if int64(len(result.CandidateFiles)) == result.CandidateFileLimit {
			result.CandidateFilesTruncated = true
			continue
		}
		unverified := file.kind != kindManifest && s.claimOn(file) == unclaimed
		result.CandidateFiles = append(result.CandidateFiles, File{strings.TrimPrefix(root.Join(file.path).Path, "/"), file.kind, unverified, file.size})
	}
	if held := s.heldForNumbers(s.numbers.heirs); len(held) > 0 {
		j.warn(fmt.Sprintf("the versions %v stay, since the segment_seq numbers of kept versions rest on them", held))
	}
	return err
}

// sweep removes the manifests before their files. So wherever it stops, every version that is left is whole,
// and nobody can tag or restore one whose files are going.
func (j *job) sweep(ctx context.Context, s *survey, found litter) error {
	// Else those versions would be held for as long as only other writers commit.
	if len(s.heldForNumbers(s.numbers.latestHeirs)) > 0 {
		if err := s.snapshot.Table.RecordNumbers(ctx); err != nil {
			return err
		}
	}
	if stale := s.staleManifests(); len(stale) > 0 {
		if err := s.refresh(ctx); err != nil {
			return err
		}
		if err := s.mendHint(ctx); err != nil {
			return err
		}
		if err := j.removeInRounds(ctx, s, stale); err != nil {
			return err
		}
	}
	if len(found.files)+len(found.folders) == 0 {
		return nil
	}
	// This spares the files of a manifest that would not go, and of any version or branch made meanwhile.
	s.closed = true
	if err := s.refresh(ctx); err != nil {
		return err
	}
	if err := j.removeInRounds(ctx, s, found.files); err != nil || !store.KeepsFolders(s.store()) {
		return err
	}
	for _, folder := range slices.DeleteFunc(found.folders, s.isNeeded) {
		// This fails for a folder that holds something else, which stays.
		_ = s.store().Delete(ctx, folder.path)
	}
	return nil
}

func (j *job) removeInRounds(ctx context.Context, s *survey, files []candidate) error {
	for round := range slices.Chunk(files, j.roundSize(s.store())) {
		if err := j.remove(ctx, s.store(), slices.DeleteFunc(round, s.isNeeded)); err != nil {
			return err
		}
		if time.Since(s.refreshed) > refreshInterval {
			if err := s.refresh(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
