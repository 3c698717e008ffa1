package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlDocument keeps the first mistake that a reader of its tables finds.
type tomlDocument struct {
	file string
	// lines is keyed by pathKey. A path has the place of each table in its array.
	lines map[string]int
	err   error
}

// tomlTable has its values taken out as they are read, which leaves those that nobody knows.
type tomlTable struct {
	document *tomlDocument
	path     []string
	// name is the path as it is typed, without the places.
	name   string
	unread map[string]any
}

const largestTOML = 1 << 20

func parseTOML(file string, text []byte) (*tomlTable, error) {
	if len(text) > largestTOML {
		return nil, position{file: file, line: 1}.fault(fmt.Errorf("the file is larger than %s", size(largestTOML)))
	}
	top := &tomlTable{document: &tomlDocument{file: file, lines: map[string]int{}}}
	repeated := top.document.findLines(text)
	err := toml.Unmarshal(text, &top.unread)
	if err == nil {
		return top, nil
	}
	place := repeated
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		place.line, _ = located.Position()
		place.key = keyOnLine(text, place.line)
	}
	place.file, place.line = file, max(1, place.line)
	return nil, place.fault(errors.New("it is not valid TOML: " + oneLine(strings.TrimPrefix(err.Error(), "toml: "))))
}

// keyOnLine is empty unless the line starts with a plain key. It gives nothing of a value, which may be a secret.
func keyOnLine(text []byte, line int) string {
	lines := strings.Split(string(text), "\n")
	key, _, isPair := strings.Cut(lines[min(max(line, 1), len(lines))-1], "=")
	if key = strings.TrimSpace(key); !isPair || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_-.") != "" {
		return ""
	}
	return key
}

func pathKey(path []string) string { return strings.Join(path, "\x00") }

// findLines goes as far as the syntax is right, and returns the first key or table that is given twice.
func (d *tomlDocument) findLines(text []byte) (repeated position) {
	var parser unstable.Parser
	parser.Reset(text)
	line, offset, counts := 1, 0, map[string]int{}
	var visit func(parent []string, node *unstable.Node) []string
	visit = func(parent []string, node *unstable.Node) []string {
		path := slices.Clone(parent)
		for keys := node.Key(); keys.Next(); {
			at := max(offset, int(keys.Node().Raw.Offset))
			line, offset = line+lineAt(text[offset:], at-offset)-1, at
			path = append(path, string(keys.Node().Data))
			key := pathKey(path)
			if _, isKnown := d.lines[key]; !isKnown {
				d.lines[key] = line
			} else if keys.IsLast() && node.Kind != unstable.ArrayTable && repeated.line == 0 {
				repeated = position{line: line, key: path[len(path)-1]}
			}
			if keys.IsLast() && node.Kind == unstable.ArrayTable {
				counts[key]++
				d.lines[pathKey(append(path, strconv.Itoa(counts[key]-1)))] = line
			}
			if counts[key] > 0 {
				path = append(path, strconv.Itoa(counts[key]-1))
			}
		}
		if node.Kind == unstable.KeyValue {
			visitValue(path, node.Value(), visit)
		}
		return path
	}
	var table []string
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(table, node)
		} else if node.Kind == unstable.Table || node.Kind == unstable.ArrayTable {
			table = visit(nil, node)
		}
	}
	return repeated
}

// deepestTOML is as far as any reader of ours goes.
const deepestTOML = 4

func visitValue(path []string, value *unstable.Node, visit func([]string, *unstable.Node) []string) {
	children := value.Children()
	for i := 0; len(path) <= deepestTOML && children.Next(); i++ {
		if value.Kind == unstable.Array {
			visitValue(append(slices.Clone(path), strconv.Itoa(i)), children.Node(), visit)
		} else if children.Node().Kind == unstable.KeyValue {
			visit(path, children.Node())
		}
	}
}

// fail blames a key, or the table itself if that is empty or missing.
func (t *tomlTable) fail(key string, cause error) {
	d := t.document
	if cause == nil || d.err != nil {
		return
	}
	place := position{d.file, 1, strings.Trim(t.name+"."+key, ".")}
	path := append(slices.Clone(t.path), key)
	for end := range path {
		place.line = max(place.line, d.lines[pathKey(path[:end+1])])
	}
	d.err = place.fault(cause)
}

func (t *tomlTable) take(key string) any {
	defer delete(t.unread, key)
	return t.unread[key]
}

func (t *tomlTable) text(key string) string {
	value := t.take(key)
	text, isText := value.(string)
	if value != nil && !isText {
		t.fail(key, errors.New("it must be a string in quotes"))
	}
	return text
}

// texts takes one string for a list of one.
func (t *tomlTable) texts(key string) (texts []string) {
	list, isList := t.unread[key].([]any)
	if !isList && t.unread[key] != nil {
		list = []any{t.unread[key]}
	}
	for _, item := range list {
		text, isText := item.(string)
		if texts = append(texts, text); !isText {
			t.fail(key, errors.New("it must be a list of strings"))
		}
	}
	t.take(key)
	return texts
}

func (t *tomlTable) child(key string, values any, place ...string) *tomlTable {
	unread, isTable := values.(map[string]any)
	if values != nil && !isTable {
		t.fail(key, errors.New("it must be a table of keys and values"))
	}
	return &tomlTable{t.document, slices.Concat(t.path, []string{key}, place), strings.Trim(t.name+"."+key, "."), unread}
}

func (t *tomlTable) table(key string) *tomlTable { return t.child(key, t.take(key)) }

func (t *tomlTable) tables(key string) (tables []*tomlTable) {
	value := t.take(key)
	list, isList := value.([]any)
	if value != nil && !isList {
		t.fail(key, fmt.Errorf("each must start with [[%s]], in double brackets", key))
	}
	for i, item := range list {
		tables = append(tables, t.child(key, item, strconv.Itoa(i)))
	}
	return tables
}

// rest gives the keys that are left, in the file's order.
func (t *tomlTable) rest() []string {
	line := func(key string) int { return t.document.lines[pathKey(append(slices.Clone(t.path), key))] }
	return slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(t.unread))), func(a, b string) int { return line(a) - line(b) })
}

// refuseRest takes the keys that the table may have.
func (t *tomlTable) refuseRest(known string) {
	for _, key := range t.rest() {
		t.fail(key, fmt.Errorf("no such key is known here, only %s", known))
	}
}
