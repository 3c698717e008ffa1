package cleanup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// readHint returns the version that the hint names, or zero if there is no hint.
func (s *survey) readHint(ctx context.Context) (uint64, error) {
	if !slices.ContainsFunc(s.strays, func(entry store.Info) bool { return table.VersionsFolder+"/"+entry.Name == table.HintPath }) {
		return 0, nil
	}
	data, err := s.store().ReadAll(ctx, table.HintPath)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	var hint struct{ Version uint64 }
	if json.Unmarshal(data, &hint) != nil {
		return 0, errs.New(errs.Corrupt, "%s is corrupt: delete it, or commit a version", s.store().Location(table.HintPath))
	}
	return hint.Version, nil
}

// thinningAnchor returns the commit from which keep_one's ages count back, as in stock Lance: the hinted one if the
// table has it, and else the snapshot's.
func (s *survey) thinningAnchor(ctx context.Context) (moment, error) {
	if own := s.options.retention; len(s.options.thinningRules()) == 0 && (own == nil || len(own.thinningRules()) == 0) {
		return moment{}, nil
	}
	anchor := s.snapshot
	hinted, err := s.readHint(ctx)
	if hinted != 0 {
		if anchor, err = s.snapshot.At(ctx, hinted); errs.KindOf(err) == errs.NotFound {
			anchor, err = s.snapshot, nil
		}
	}
	if err != nil {
		return moment{}, err
	}
	return moment{min(anchor.Version(), s.snapshot.Version()), commitTime(anchor.Manifest)}, nil
}

// mendHint moves the hint on if it names a version below one that is about to go. A reader who counts upwards
// from there would stop at the gap, and take an old version for the latest.
func (s *survey) mendHint(ctx context.Context) error {
	hinted, err := s.readHint(ctx)
	if errs.KindOf(err) == errs.Corrupt { // no reader follows that one
		return nil
	}
	isAhead := func(m *manifest) bool { return m.claim == expired && m.Version > hinted }
	if hinted == 0 || !slices.ContainsFunc(s.own, isAhead) {
		return err
	}
	return s.store().Put(ctx, table.HintPath, fmt.Appendf(nil, `{"version":%d}`, s.latest.Version))
}
