package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/namespace"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

// watchConfig is what watch is told, by its file and then by its flags.
type watchConfig struct {
	listen, logFormat string
	options           core.WatchOptions
	roots             []rootConfig
}

type rootConfig struct {
	// uri is for a folder, and impl, properties and database are for a catalog.
	uri, impl           string
	database            []string
	properties, storage map[string]string
	filter              core.TableFilter
}

func (r rootConfig) open(warn func(message string)) (*core.Root, error) {
	if r.impl == "" {
		return core.OpenRoot(r.uri, core.OpenOptions{StorageOptions: r.storage, Warn: warn}, r.filter)
	}
	catalog, err := core.ConnectNamespace(r.impl, core.NamespaceOptions{Properties: r.properties, StorageOptions: r.storage, Warn: warn})
	if err != nil {
		return nil, err
	}
	return catalog.Root(r.database, r.filter)
}

func readWatchConfig(path string) (watchConfig, error) {
	text, err := readText(path)
	if err != nil {
		return watchConfig{}, errs.New(errs.Invalid, "--config: %w", err)
	}
	return parseWatchConfig(path, text)
}

func parseWatchConfig(path string, text []byte) (c watchConfig, _ error) {
	top, err := parseTOML(path, text)
	if err != nil {
		return c, err
	}
	if value := top.take("interval"); value != nil {
		top.fail("interval", setOption(c.options.Set, "interval", value))
	}
	if value := top.take("listen"); value != nil {
		c.listen = fmt.Sprint(value)
		_, err := listenAddress(c.listen)
		top.fail("listen", err)
	}
	c.logFormat = top.text("log_format")
	top.fail("log_format", checkLogFormat(c.logFormat))
	defaults := top.table("defaults")
	for _, key := range defaults.rest() {
		defaults.fail(key, setOption(c.options.Set, key, defaults.take(key)))
	}
	defaults.fail("", c.options.Check())
	for _, root := range top.tables("roots") {
		c.roots = append(c.roots, readRoot(root, filepath.Dir(path)))
	}
	for _, tables := range top.tables("tables") {
		c.options.Tables = append(c.options.Tables, readSettings(tables, c.options.Maintain))
	}
	top.refuseRest("interval, listen, log_format, [defaults], [[roots]] and [[tables]]")
	return c, top.document.err
}

func setOption(set func(name, text string) error, key string, value any) error {
	name := strings.ReplaceAll(key, "-", "_")
	text, err := optionText(value)
	if name == "older_than" && option.IsBareNumber(text) {
		return fmt.Errorf(`it needs a unit, such as "%sd" for days`, text)
	} else if err != nil {
		return err
	}
	return set(name, text)
}

func optionText(value any) (string, error) {
	switch value := value.(type) {
	case string, bool, int64:
		return fmt.Sprint(value), nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	case []any, map[string]any:
		text, err := json.Marshal(value)
		return strings.TrimSuffix(strings.TrimPrefix(string(text), "["), "]"), err
	}
	return "", errors.New("it must be a string, a number, true or false")
}

func readSettings(t *tomlTable, defaults core.MaintainOptions) core.TableSettings {
	settings := core.TableSettings{Pattern: t.text("match"), Options: map[string]string{}}
	if settings.Pattern == "" {
		t.fail("match", errors.New("each [[tables]] needs a pattern"))
	}
	t.fail("match", namespace.Pattern(settings.Pattern).Check())
	for _, key := range t.rest() {
		t.fail(key, setOption(func(name, text string) error {
			settings.Options[name] = text
			if name == "num_threads" || name == "memory_limit" {
				return errors.New("it bounds all tables together, and belongs in [defaults]")
			}
			return new(core.MaintainOptions).Set(name, text)
		}, key, t.take(key)))
	}
	t.fail("", (&core.WatchOptions{Maintain: defaults, Tables: []core.TableSettings{settings}}).Check())
	return settings
}

// readRoot takes a relative path to start from the file's folder.
func readRoot(t *tomlTable, folder string) rootConfig {
	r := rootConfig{uri: t.text("uri"), impl: t.text("namespace"), database: t.texts("database")}
	r.filter = core.TableFilter{Include: readPatterns(t, "include"), Exclude: readPatterns(t, "exclude")}
	r.storage, r.properties = readPairs(t.table("storage_options")), readPairs(t.table("namespace_properties"))
	t.refuseRest("uri, namespace, database, include, exclude, storage_options and namespace_properties")
	switch {
	case (r.uri == "") == (r.impl == ""):
		t.fail("uri", errors.New("each [[roots]] needs either uri or namespace"))
	case r.impl == "" && (r.database != nil || len(r.properties) > 0):
		t.fail("uri", errors.New("database and namespace_properties go with namespace, and not with uri"))
	case r.impl == "":
		r.uri = fromFolder(folder, r.uri)
	case r.impl == "dir" && r.properties["root"] != "":
		r.properties["root"] = fromFolder(folder, r.properties["root"])
	}
	_, err := r.open(nil)
	t.fail(map[bool]string{true: "uri", false: "namespace"}[r.impl == ""], err)
	return r
}

func fromFolder(folder, uri string) string {
	if strings.Contains(uri, ":/") || filepath.IsAbs(uri) || uri == "~" || strings.HasPrefix(uri, "~/") {
		return uri
	}
	return filepath.Join(folder, uri)
}

func readPatterns(t *tomlTable, key string) []string {
	patterns := t.texts(key)
	for _, pattern := range patterns {
		t.fail(key, namespace.Pattern(pattern).Check())
	}
	return patterns
}

// readPairs joins a dotted key again, such as header.Authorization. No error quotes a value.
func readPairs(t *tomlTable) map[string]string {
	pairs := map[string]string{}
	for _, key := range t.rest() {
		switch t.unread[key].(type) {
		case map[string]any:
			inner := readPairs(t.table(key))
			for _, name := range slices.Sorted(maps.Keys(inner)) {
				pairs[key+"."+name] = inner[name]
			}
		case string, bool, int64:
			pairs[key] = fmt.Sprint(t.take(key))
		default:
			t.fail(key, errors.New("it must be a string in quotes"))
		}
	}
	return pairs
}
