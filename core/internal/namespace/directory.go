package namespace

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
)

const (
	tableSuffix        = ".lance"
	declaredMarker     = ".lance-reserved"
	deregisteredMarker = ".lance-deregistered"
)

// directory is the dir namespace: folders under a root, and a table that registers them.
type directory struct {
	root  store.Address
	files store.Store
	// register is nil if the manifest is switched off.
	register     *register
	listsFolders bool
	// options are the storage.* properties. They beat the caller's for a table only if they are vended.
	options map[string]string
	vends   bool
}

func newDirectory(config Config) (_ *directory, err error) {
	given := readProperties("dir", config)
	root, hasRegister := given.required("root"), given.flag("manifest_enabled", true)
	d := &directory{
		listsFolders: given.flag("dir_listing_enabled", true),
		options:      given.under("storage."),
		vends:        given.flag("vend_input_storage_options", false),
	}
	if given.flag("table_version_storage_enabled", false) {
		given.fail(errs.Unsupported, "of lancecompact does not support table_version_storage_enabled: a commit would bypass that record")
	}
	// Tracking alone publishes a version just as we do, by creating its manifest. The rest only affect writers.
	for _, name := range []string{
		"table_version_tracking_enabled", "inline_optimization_enabled", "dir_listing_to_manifest_migration_enabled",
		"commit_retries", "vend_input_storage_options_refresh_interval_millis",
	} {
		given.text(name)
	}
	if err := given.finish(config.Storage.Warn); err != nil {
		return nil, err
	}
	if d.root, err = store.ParseAddress(root); err != nil {
		return nil, err
	}
	storage := config.Storage
	storage.Options = d.options
	if _, err := connect.New(storage); err != nil {
		return nil, err
	}
	stores, err := connect.New(layered(storage, config.Storage.Options, d.options))
	if err != nil {
		return nil, err
	}
	if hasRegister {
		d.register = &register{env: environment(stores, config.WriterVersion), uri: d.root.Join(registerFolder).String()}
	}
	d.files, err = stores.OpenAddress(d.root, nil)
	return d, err
}

// fixedOptions are vended ones that never change.
type fixedOptions map[string]string

func (o fixedOptions) StorageOptions(context.Context) (map[string]string, error) { return o, nil }

// layered leaves the merging to the stores, which know that one option has several names.
func layered(storage connect.Config, under, over map[string]string) connect.Config {
	if len(under) == 0 || len(over) == 0 {
		return connect.Config{Options: merged(under, over), Environment: storage.Environment, Transports: storage.Transports}
	}
	return connect.Config{Options: under, Environment: storage.Environment, Transports: storage.Transports, Credentials: fixedOptions(over)}
}

// objects reads the register, which a root-level id can do without.
func (d *directory) objects(ctx context.Context, database []string) (*objects, error) {
	switch {
	case d.register != nil:
		return d.register.read(ctx)
	case len(database) > 0:
		return nil, errs.New(errs.Invalid, "the namespace at %s has no child %s, since manifest_enabled is false", d.root, Quote(database))
	}
	return new(objects), nil
}

func (d *directory) tableNames(ctx context.Context, database []string) ([]string, error) {
	known, err := d.objects(ctx, database)
	if err != nil {
		return nil, err
	}
	names := known.tableNames(database)
	switch {
	case len(database) > 0 && !known.hasNamespace(database):
		return nil, errs.New(errs.NotFound, "the namespace %s was not found at %s", Quote(database), d.root)
	case len(database) > 0 || !d.listsFolders && d.register != nil:
		return names, nil
	}
	folders, err := d.unregisteredFolders(ctx, known)
	return append(names, folders...), err
}

func (d *directory) unregisteredFolders(ctx context.Context, known *objects) (names []string, _ error) {
	children, err := d.files.List(ctx, "")
	if err != nil {
		return nil, err
	} else if len(children) == 0 && d.root.IsLocal() {
		if _, err := d.files.Stat(ctx, "."); errors.Is(err, fs.ErrNotExist) {
			return nil, errs.New(errs.NotFound, "the namespace's root, %s, was not found", d.root)
		}
	}
	for _, child := range children {
		name, isTable := strings.CutSuffix(child.Name, tableSuffix)
		if !isTable || !child.IsFolder || name == "" || known.locations[child.Name] {
			continue
		}
		// A folder that cannot be read is listed, to fail alone when it is opened.
		if inside, err := d.look(ctx, child.Name); err != nil || inside.holdsTable() {
			names = append(names, name)
		}
	}
	return names, ctx.Err()
}

// folder is the set of names in one.
type folder map[string]bool

func (f folder) holdsTable() bool { return len(f) > 0 && !f[deregisteredMarker] }

func (d *directory) look(ctx context.Context, path string) (folder, error) {
	children, err := d.files.List(ctx, path)
	names := folder{}
	for _, child := range children {
		names[child.Name] = true
	}
	return names, err
}

func (d *directory) find(ctx context.Context, id []string, storage connect.Config) (*entry, error) {
	path, mayBeDeclared, err := d.locate(ctx, id)
	if err != nil {
		return nil, err
	}
	return &entry{
		location:     d.root.Join(path).String(),
		storage:      d.tableStorage(storage),
		onlyDeclared: func(context.Context) (bool, error) { return mayBeDeclared, nil },
	}, nil
}

// tableStorage takes the caller's options.
func (d *directory) tableStorage(storage connect.Config) connect.Config {
	if d.vends {
		return layered(storage, storage.Options, d.options)
	}
	return layered(storage, d.options, storage.Options)
}

func (d *directory) String() string { return d.root.String() }

// locate returns a table's path under the root.
func (d *directory) locate(ctx context.Context, id []string) (path string, mayBeDeclared bool, _ error) {
	known, err := d.objects(ctx, id[:len(id)-1])
	if err != nil {
		return "", false, err
	}
	if path, ok := known.location(id); ok && store.IsKey(path) {
		return path, true, nil
	} else if ok {
		return "", false, errs.New(errs.Corrupt, "%s gives the table %s no location under the root", d.register.uri, Quote(id))
	}
	if path = id[0] + tableSuffix; len(id) == 1 && (d.listsFolders || d.register == nil) && store.IsKey(path) {
		inside, err := d.look(ctx, path)
		switch {
		case err != nil || inside.holdsTable():
			return path, inside[declaredMarker], err
		case inside[deregisteredMarker]:
			return "", false, errs.New(errs.NotFound, "the table %s was deregistered from the namespace at %s", Quote(id), d.root)
		}
	}
	return "", false, errs.New(errs.NotFound, "the table %s was not found in the namespace at %s", Quote(id), d.root)
}
