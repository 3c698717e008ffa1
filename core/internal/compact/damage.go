package compact

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	// soundPath lists the data files that were found sound, by their keys. It is only a cache: anyone may remove it.
	soundPath = "_lancecompact/sound_files/v1"
	// worthRecording is the number of footers that cost more to read again than that list does to write.
	worthRecording = 16
)

// soundKey identifies a data file and the fields that were checked in it. Data files never change.
type soundKey [8]byte

// damageCheck finds the fragments with files that stock Lance misreads, as our first release wrote some.
type damageCheck struct {
	*job
	// selection is the columns with a struct in them, and inStructs the ids of the leaves below those structs.
	selection *scan.Selection
	inStructs map[int32]bool

	mutex sync.Mutex
	// sound is nil until the list is loaded. fresh counts the keys that it has gained since.
	sound map[soundKey]bool
	fresh int
}

func (j *job) newDamageCheck() *damageCheck {
	c := &damageCheck{job: j, inStructs: map[int32]bool{}}
	// A column of a type that we cannot read has never been through a compaction of ours.
	roots := slices.DeleteFunc(slices.Clone(j.schema.Roots), func(root *schema.Field) bool {
		leaves, err := batch.Leaves([]*schema.Field{root})
		return err != nil || !slices.ContainsFunc(leaves, (*batch.Leaf).MayBeDamaged)
	})
	c.selection, _ = scan.Select(roots)
	for _, leaf := range c.selection.Leaves {
		c.inStructs[leaf.Field.Id] = leaf.MayBeDamaged()
	}
	return c
}

// keyOf also says whether the manifest leaves any doubt that a file is sound.
func (c *damageCheck) keyOf(data *pb.DataFile) (key soundKey, inDoubt bool) {
	var fields []byte
	for _, id := range data.Fields {
		if c.inStructs[id] {
			fields = binary.LittleEndian.AppendUint32(fields, uint32(id))
		}
	}
	if fields == nil {
		return key, false
	}
	if version, err := file.VersionOf(data.MajorVersion, data.MinorVersion); err != nil || version == file.V2_0 || rewrite.IsKnownSound(data.Path) {
		return key, false
	}
	sum := sha256.Sum256(fmt.Appendf(fields, "%s %d", data.Path, data.Size))
	return soundKey(sum[:]), true
}

// run checks some fragments, and says whether any is damaged.
func (c *damageCheck) run(ctx context.Context, fragments []*measured) (bool, error) {
	fragments = slices.DeleteFunc(fragments, func(m *measured) bool {
		return len(c.inStructs) == 0 || !slices.ContainsFunc(m.Files, func(data *pb.DataFile) bool {
			_, inDoubt := c.keyOf(data)
			return inDoubt
		})
	})
	if len(fragments) == 0 {
		return false, nil
	}
	if err := c.load(ctx); err != nil {
		return false, err
	}
	err := work.InParallel(ctx, len(fragments), c.options.Resources().Readers(), func(ctx context.Context, i int) error {
		m := fragments[i]
		for _, data := range m.Files {
			// A broken file is no reason to hold up the rest of the table.
			err := c.snapshot.Overtaken(ctx, c.checkFile(ctx, m, data))
			if kind := errs.KindOf(err); kind == errs.Corrupt || kind == errs.Unsupported || errors.Is(err, fs.ErrNotExist) {
				m.unchecked = err
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return slices.ContainsFunc(fragments, func(m *measured) bool { return m.isDamaged }), err
}

func (c *damageCheck) checkFile(ctx context.Context, m *measured, data *pb.DataFile) error {
	key, inDoubt := c.keyOf(data)
	c.mutex.Lock()
	inDoubt = inDoubt && !c.sound[key]
	c.mutex.Unlock()
	if !inDoubt {
		return nil
	}
	located, err := source.File(c.snapshot, data)
	if err != nil {
		return err
	}
	fragment, err := c.selection.OpenMetadata(ctx, &scan.Source{Files: []scan.SourceFile{located}, Rows: m.rows})
	if err != nil {
		return err
	}
	defer fragment.Close()
	faults, err := fragment.Damage(ctx)
	if m.isDamaged = m.isDamaged || faults != nil; faults == nil && err == nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.sound[key] = true
		c.fresh++
	}
	return err
}

func (c *damageCheck) load(ctx context.Context) error {
	data, err := c.snapshot.Table.Store.ReadAll(ctx, soundPath)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		err = nil
	}
	c.sound = map[soundKey]bool{}
	for ; len(data) >= len(soundKey{}); data = data[len(soundKey{}):] {
		c.sound[soundKey(data)] = true
	}
	return err
}

// record spares later plans the files that this one read. It forgets those that have left the table.
func (c *damageCheck) record(ctx context.Context) {
	if c == nil || c.fresh < worthRecording {
		return
	}
	var list []byte
	for _, fragment := range c.snapshot.Manifest.Fragments {
		for _, data := range fragment.Files {
			if key, inDoubt := c.keyOf(data); inDoubt && c.sound[key] {
				list = append(list, key[:]...)
			}
		}
	}
	// Without it, the next plan only reads the footers again.
	_ = c.snapshot.Table.Store.Put(ctx, soundPath, list)
}

// damageWarnings names the fragments that a plan leaves damaged, or could not check.
func (p *Plan) damageWarnings() (warnings []string) {
	left := map[string][]uint64{}
	var unchecked []*measured
	for i := range p.picker.fragments {
		if m, why := &p.picker.fragments[i], p.picker.reasons[i]; m.isDamaged && why != reasonDamaged {
			left[p.explanation(why)] = append(left[p.explanation(why)], m.Id)
		} else if m.unchecked != nil {
			unchecked = append(unchecked, m)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(left)) {
		warnings = append(warnings, fmt.Sprintf("fragments whose structs stock Lance misreads stay damaged until a compaction "+
			"rewrites them: %d, from fragment %d on (%s)", len(left[why]), left[why][0], why))
	}
	if unchecked != nil {
		warnings = append(warnings, fmt.Sprintf("fragments could not be checked for damage: %d, from fragment %d on (%v); "+
			"verify the table", len(unchecked), unchecked[0].Id, unchecked[0].unchecked))
	}
	return warnings
}
