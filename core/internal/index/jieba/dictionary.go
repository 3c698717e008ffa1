// Package jieba cuts Chinese text as stock Lance does: into the likeliest words of the user's dictionary, and what is
// left by a hidden Markov model. The Go libraries differ from it in ties, in rounding and in what is not Chinese.
package jieba

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

// HomeVariable names the folder of the models.
const HomeVariable = "LANCE_LANGUAGE_MODEL_HOME"

// mostNodes keeps a dictionary to about a gigabyte. The usual one has half a million.
const mostNodes = 1 << 24

// Dictionary is a trie of words. It is safe for concurrent use.
type Dictionary struct {
	// first has the root's children in the basic plane, and edges all others. Zero, the root, stands for none.
	first [1 << 16]uint32
	edges map[uint64]uint32
	nodes []node
	// unknownScore is that of a character with which no word starts.
	unknownScore float64
}

type node struct {
	// score is a word's frequency, and once all are read the logarithm of its share.
	score               float64
	isWord, hasChildren bool
}

func edge(parent uint32, code rune) uint64 { return uint64(parent)<<32 | uint64(code) }

func (d *Dictionary) child(parent uint32, code rune) uint32 {
	if parent == 0 && int(code) < len(d.first) {
		return d.first[code]
	} else if !d.nodes[parent].hasChildren {
		return 0
	}
	return d.edges[edge(parent, code)]
}

func (d *Dictionary) has(word []rune) bool {
	var at uint32
	for _, code := range word {
		if at = d.child(at, code); at == 0 {
			return false
		}
	}
	return d.nodes[at].isWord
}

// Folder returns that of a tokeniser such as "jieba/default", where stock Lance looks for it.
func Folder(name string, getenv func(string) string) (string, error) {
	if name == "jieba" {
		name = "jieba/default"
	}
	if !filepath.IsLocal(name) {
		return "", errs.New(errs.Invalid, "the base_tokenizer %q leads out of the folder of models", name)
	}
	data := cmp.Or(getenv("XDG_DATA_HOME"), filepath.Join(getenv("HOME"), ".local/share"))
	if runtime.GOOS == "darwin" {
		data = filepath.Join(getenv("HOME"), "Library/Application Support")
	}
	return filepath.Join(cmp.Or(getenv(HomeVariable), filepath.Join(data, "lance/language_models")), name), nil
}

// Load reads a model: dict.txt, or the files that config.json names.
func Load(folder string) (*Dictionary, error) {
	config := struct {
		Main  string   `json:"main"`
		Users []string `json:"users"`
	}{Main: "dict.txt"}
	path := filepath.Join(folder, "config.json")
	if text, err := os.ReadFile(path); err == nil {
		if err := json.Unmarshal(text, &config); err != nil {
			return nil, errs.New(errs.Invalid, "%s: %w", path, option.InPlainWords(err))
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	d := &Dictionary{edges: make(map[uint64]uint32, 1<<19), nodes: []node{{}}}
	for _, name := range append([]string{config.Main}, config.Users...) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(folder, name)
		}
		if err := d.read(name); err != nil {
			return nil, err
		}
	}
	var total float64
	for _, each := range d.nodes {
		total += each.score
	}
	d.unknownScore = -math.Log(total)
	for i := range d.nodes {
		d.nodes[i].score = math.Log(d.nodes[i].score) + d.unknownScore
	}
	return d, nil
}

// read takes lines of a word, and perhaps its frequency and its part of speech. It mends nothing, since the queries
// are cut with the same file.
func (d *Dictionary) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines, number := bufio.NewScanner(file), 1
	for ; lines.Scan() && err == nil; number++ {
		err = d.addLine(lines.Bytes())
	}
	if err != nil {
		return errs.New(errs.Invalid, "%s, line %d: %w", path, number-1, err)
	} else if lines.Err() != nil {
		return errs.New(errs.Invalid, "%s, line %d: %w", path, number, lines.Err())
	}
	return nil
}

func (d *Dictionary) addLine(line []byte) (err error) {
	if !utf8.Valid(line) {
		return errors.New("it is not UTF-8")
	}
	var word []byte
	var frequency uint64
	for field := range bytes.FieldsSeq(line) {
		if word == nil {
			word = field
			continue
		}
		if frequency, err = strconv.ParseUint(strings.TrimPrefix(string(field), "+"), 10, 64); err != nil {
			return errors.New("what follows the word must be its frequency, a whole number")
		}
		break
	}
	if len(d.nodes)+len(word) > mostNodes {
		return errors.New("the dictionary has more than 16 million distinct starts of words")
	} else if word != nil {
		d.add(word, float64(frequency))
	}
	return nil
}

func (d *Dictionary) add(word []byte, frequency float64) {
	var at uint32
	for _, code := range string(word) {
		next := d.child(at, code)
		if next == 0 {
			if next = uint32(len(d.nodes)); at == 0 && int(code) < len(d.first) {
				d.first[code] = next
			} else {
				d.edges[edge(at, code)] = next
			}
			d.nodes[at].hasChildren = true
			d.nodes = append(d.nodes, node{})
		}
		at = next
	}
	d.nodes[at].score, d.nodes[at].isWord = frequency, true
}
