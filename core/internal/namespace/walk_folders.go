package namespace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	// OwnFolder is where we keep caches, in a table or a root.
	OwnFolder = "_lancecompact"
	// barrenListings is about how many folders without tables a scan lists, if there are more: they are then searched
	// only now and then, but at least every mostSkippedScans.
	barrenListings   = 50
	mostSkippedScans = 60
)

// folderWalker finds tables by listing folders, and by reading the registers in them.
type folderWalker struct {
	root  store.Address
	files store.Store
	env   table.Environment
	// catalog, unless it is nil, keeps the walk to the tables that it has in the database.
	catalog  *directory
	database []string

	// The rest is what earlier scans found, by path.
	tables, barren map[string]bool
	registers      map[string]*register
	scansToSkip    int
}

// place is a folder that may be a table.
type place struct {
	path string
	// id starts below the database.
	id []string
	// A registered one is a table, or is declared as one.
	isRegistered, isIncluded bool
}

// sighting is what is in a place.
type sighting struct {
	found    []Found
	inside   []place
	isTable  bool
	register *register
	warning  string
}

func (w *folderWalker) walk(ctx context.Context, filter *sieve, warn func(string)) (all []Found, _ error) {
	workers := runtime.GOMAXPROCS(0)
	if store.IsRemote(w.files) {
		workers = work.SmallReads
	}
	top, err := w.lookAtRoot(ctx)
	if err != nil {
		return nil, err
	}
	seen, reached := map[string]sighting{}, map[string]bool{}
	for level, sightings := []place{{}}, []sighting{top}; len(level) > 0; {
		var next []place
		for i, each := range sightings {
			if all, next = append(all, each.found...), append(next, each.inside...); each.warning != "" {
				warn(each.warning)
			}
			each.inside = nil
			seen[level[i].path] = each
		}
		level = slices.DeleteFunc(next, func(p place) bool {
			// A register may name a folder that the walk also comes to.
			isRepeated := reached[p.path]
			reached[p.path] = true
			return isRepeated || filter.excludes(p.id) || w.scansToSkip > 0 && w.barren[p.path]
		})
		for i := range level {
			level[i].isIncluded = filter.includes(level[i].id)
		}
		sightings = make([]sighting, len(level))
		if err := work.InParallel(ctx, len(level), workers, func(ctx context.Context, i int) error {
			sightings[i] = w.lookAt(ctx, level[i])
			return nil
		}); err != nil {
			return nil, err
		}
	}
	w.remember(seen)
	return all, nil
}

func (w *folderWalker) remember(seen map[string]sighting) {
	w.tables, w.registers = map[string]bool{}, map[string]*register{}
	fertile := map[string]bool{"": true}
	for at, each := range seen {
		if w.tables[at] = each.isTable; each.register != nil {
			w.registers[at] = each.register
		}
		if each.isTable || each.register != nil || len(each.found) > 0 || strings.HasSuffix(at, tableSuffix) {
			for ; at != "." && !fertile[at]; at = path.Dir(at) {
				fertile[at] = true
			}
		}
	}
	maps.DeleteFunc(w.tables, func(_ string, isTable bool) bool { return !isTable })
	if w.scansToSkip--; w.scansToSkip >= 0 {
		return
	}
	w.barren = map[string]bool{}
	for at := range seen {
		if !fertile[at] {
			w.barren[at] = true
		}
	}
	w.scansToSkip = min(mostSkippedScans, len(w.barren)/barrenListings)
}

func (w *folderWalker) lookAtRoot(ctx context.Context) (sighting, error) {
	if w.catalog != nil {
		return w.lookInCatalog(ctx)
	} else if w.tables[""] {
		return w.lookAt(ctx, place{isIncluded: true}), nil
	}
	children, err := w.listRoot(ctx)
	if err != nil {
		return sighting{}, err
	}
	return w.lookAmong(ctx, place{isIncluded: true}, children), nil
}

func (w *folderWalker) listRoot(ctx context.Context) ([]store.Info, error) {
	children, err := w.files.List(ctx, "")
	if len(children) == 0 && err == nil && w.root.IsLocal() {
		if info, err := w.files.Stat(ctx, "."); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsFolder {
			return nil, errs.New(errs.NotFound, "%w at %s, and no folder is there", table.ErrNoTable, w.root)
		}
	}
	return children, err
}

func (w *folderWalker) lookInCatalog(ctx context.Context) (s sighting, _ error) {
	known, err := w.catalog.objects(ctx, w.database)
	if err != nil {
		return s, err
	} else if len(w.database) > 0 && !known.hasNamespace(w.database) {
		return s, errs.New(errs.NotFound, "the namespace %s was not found at %s", Quote(w.database), w.root)
	}
	w.addRegistered(&s, place{}, known.tablesUnder(w.database))
	if len(w.database) > 0 || !w.catalog.listsFolders && w.catalog.register != nil {
		return s, nil
	}
	children, err := w.listRoot(ctx)
	w.addFolders(ctx, &s, place{}, slices.DeleteFunc(children, func(child store.Info) bool {
		return known.locations[child.Name] || !strings.HasSuffix(child.Name, tableSuffix)
	}))
	return s, err
}

func (w *folderWalker) lookAt(ctx context.Context, p place) sighting {
	isTable := p.isRegistered || w.tables[p.path]
	if !p.isIncluded && isTable {
		return sighting{isTable: true}
	}
	// Most folders of that name are tables, for which this is the only request.
	if p.isIncluded && (isTable || strings.HasSuffix(p.path, tableSuffix)) {
		if found := w.lookAtTable(ctx, p); !errors.Is(found.Err, table.ErrNoTable) {
			return sighting{found: []Found{found}, isTable: true}
		} else if p.isRegistered {
			return sighting{isTable: true}
		}
	}
	children, err := w.files.List(ctx, p.path)
	if err != nil {
		return sighting{found: []Found{w.failure(p, err)}}
	}
	return w.lookAmong(ctx, p, children)
}

func (w *folderWalker) lookAtTable(ctx context.Context, p place) Found {
	t, err := table.At(w.env, w.root.Join(p.path).String())
	if err != nil {
		return w.failure(p, err)
	}
	return look(ctx, slices.Concat(w.database, p.id), t)
}

func (w *folderWalker) failure(p place, err error) Found {
	return Found{ID: slices.Concat(w.database, p.id), URI: w.files.Location(p.path), Err: err}
}

func (w *folderWalker) lookAmong(ctx context.Context, p place, children []store.Info) (s sighting) {
	has := folder{}
	for _, child := range children {
		has[child.Name] = true
	}
	switch {
	case has[deregisteredMarker]:
		return s
	case has[table.VersionsFolder] && !p.isIncluded:
		return sighting{isTable: true}
	case has[table.VersionsFolder] || has[table.TransactionsFolder]:
		if found := w.lookAtTable(ctx, p); p.isIncluded && (!has[declaredMarker] || !errors.Is(found.Err, table.ErrNoTable)) {
			s.found = []Found{found}
		}
		s.isTable = true
		return s
	case has[declaredMarker]:
		return s
	case has[table.DataFolder] && len(has) == 1 && strings.HasSuffix(p.path, tableSuffix):
		return sighting{warning: fmt.Sprintf("%s has data files but no version, and was left alone", w.files.Location(p.path))}
	case w.catalog != nil:
		return s
	case len(p.id) > deepest:
		return sighting{found: []Found{w.failure(p, errs.New(errs.Refused, "folders are nested more than %d deep", deepest))}}
	case has[registerFolder]:
		children = w.readRegister(ctx, &s, p, children)
	}
	w.addFolders(ctx, &s, p, children)
	return s
}

// readRegister returns the children that are left to look at.
func (w *folderWalker) readRegister(ctx context.Context, s *sighting, p place, children []store.Info) []store.Info {
	if s.register = w.registers[p.path]; s.register == nil {
		s.register = &register{env: w.env, uri: w.root.Join(path.Join(p.path, registerFolder)).String()}
	}
	known, err := s.register.read(ctx)
	if err != nil {
		// Without their names, no pattern could keep the registered tables out.
		s.found = []Found{w.failure(place{path: path.Join(p.path, registerFolder), id: append(slices.Clone(p.id), registerFolder)}, err)}
		return slices.DeleteFunc(children, func(child store.Info) bool { return !strings.HasSuffix(child.Name, tableSuffix) })
	}
	w.addRegistered(s, p, known.tablesUnder(nil))
	return slices.DeleteFunc(children, func(child store.Info) bool { return known.locations[child.Name] })
}

func (w *folderWalker) addRegistered(s *sighting, parent place, tables []registered) {
	for _, each := range tables {
		p := place{path: path.Join(parent.path, each.path), id: slices.Concat(parent.id, each.id), isRegistered: true}
		if store.IsKey(each.path) {
			s.inside = append(s.inside, p)
		} else {
			s.found = append(s.found, Found{ID: slices.Concat(w.database, p.id), Err: errs.New(errs.Corrupt, "its catalog gives it no location under the root")})
		}
	}
}

func (w *folderWalker) addFolders(ctx context.Context, s *sighting, parent place, children []store.Info) {
	for _, child := range children {
		name, hasSuffix := strings.CutSuffix(child.Name, tableSuffix)
		p := place{path: path.Join(parent.path, child.Name), id: append(slices.Clone(parent.id), name)}
		if name == "" {
			p.id[len(parent.id)] = child.Name
		}
		// A link is followed only to a table, and so never in a circle.
		if child.IsLink && hasSuffix {
			_, err := w.files.Stat(ctx, path.Join(p.path, table.VersionsFolder))
			child.IsFolder = err == nil
		}
		if child.IsFolder && child.Name != registerFolder && child.Name != OwnFolder {
			s.inside = append(s.inside, p)
		}
	}
}
