// Package option ties the fields of a job's options to the names and the text that users give for them.
package option

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Type says what text an option takes.
type Type string

const (
	// Integer is a whole number.
	Integer Type = "integer"
	// Bytes is a whole number, with or without a unit such as MiB or GB.
	Bytes Type = "bytes"
	// Float is a decimal number.
	Float Type = "float"
	// Bool is true or false, in any case.
	Bool Type = "bool"
	// Duration is a number of seconds, or a time with units such as 90s or 1h30m.
	Duration Type = "duration"
	// String is one of a few names, or other text that the option describes.
	String Type = "string"
	// IntegerList is whole numbers separated by commas. It may be empty.
	IntegerList Type = "integer_list"
	// StringList is texts separated by commas that are not within backquotes, or a JSON array. It may be empty.
	StringList Type = "string_list"
)

// Info describes one option.
type Info struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Default is text that Set accepts, or empty if the option has no fixed default.
	Default string `json:"default"`
	Help    string `json:"help"`
	// InConfig says that the table's config key lance.compaction.<Name> is read.
	InConfig bool `json:"in_config"`
}

// Option ties a description to the field that it fills.
type Option struct {
	Name, Default, Help string
	// CallOnly keeps the option out of the table's config.
	CallOnly bool
	// Unlisted is for an option that only our own front ends set.
	Unlisted bool
	Value
}

// Set parses and checks text. An error says that it came from origin, and leaves the field alone.
func (o Option) Set(origin, text string) error {
	err := o.parse(text)
	if err == nil {
		return nil
	}
	kind := errs.Invalid
	if errs.KindOf(err) == errs.Unsupported {
		kind = errs.Unsupported
	}
	return errs.New(kind, "invalid value %q for %s: %w", text, origin, err)
}

// List is the options of one job, bound to the fields of one struct.
type List []Option

// Describe lists the options. hasConfig says that the job reads the table's config.
func (l List) Describe(hasConfig bool) (infos []Info) {
	for _, each := range l {
		if !each.Unlisted {
			infos = append(infos, Info{each.Name, each.kind(), each.Default, each.Help, hasConfig && !each.CallOnly})
		}
	}
	return infos
}

// Find returns the option of a name, or an error that names the job.
func (l List) Find(job, name string) (Option, error) {
	at := slices.IndexFunc(l, func(each Option) bool { return each.Name == name })
	if at < 0 {
		return Option{}, errs.New(errs.Invalid, "unknown %s option %q%s", job, name, didYouMean(name, l))
	}
	return l[at], nil
}

// Set parses and checks the option of a name.
func (l List) Set(job, name, text string) error {
	found, err := l.Find(job, name)
	if err != nil {
		return err
	}
	return found.Set(name, text)
}

// CopyTo sets the same options, bound to another struct. That checks the values that were assigned directly.
func (l List) CopyTo(other List) error {
	for i, each := range l {
		if text, isSet := each.Text(); isSet {
			if err := other[i].Set(each.Name, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// MarshalJSON writes the options that are set, as an object keyed by their names.
func (l List) MarshalJSON() ([]byte, error) {
	object := map[string]any{}
	for _, each := range l {
		text, isSet := each.Text()
		switch {
		case !isSet:
		case each.kind() == String, each.kind() == Duration && !plainSeconds.MatchString(text):
			object[each.Name] = text
		case each.kind() == IntegerList:
			object[each.Name] = json.RawMessage("[" + text + "]")
		default:
			object[each.Name] = json.RawMessage(text)
		}
	}
	return json.Marshal(object)
}

// SetEach passes each member of a JSON object that is not null to set, as text.
func SetEach(data []byte, set func(name, text string) error) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return errs.New(errs.Invalid, "the options must be a JSON object: %w", InPlainWords(err))
	}
	for name, raw := range object {
		if string(raw) == "null" {
			continue
		}
		var text string
		if list := []string(nil); json.Unmarshal(raw, &list) == nil && len(list) > 0 {
			text = string(raw)
		} else if json.Unmarshal(raw, &text) != nil {
			text = strings.TrimSuffix(strings.TrimPrefix(string(raw), "["), "]")
		}
		if err := set(name, text); err != nil {
			return err
		}
	}
	return nil
}

// didYouMean names the option that name starts, or else the one within a few typing errors of it.
func didYouMean(name string, options List) string {
	name = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
	best, bestDistance := "", 1+len(name)/3
	for _, each := range options {
		distance := 0
		if len(name) < 4 || !strings.Contains(each.Name, name) {
			distance = editDistance(name, each.Name)
		}
		if distance < bestDistance && !each.Unlisted {
			best, bestDistance = each.Name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
