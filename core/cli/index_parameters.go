package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// parameterFlags collect an index type's own parameters, for the core to check.
type parameterFlags struct {
	object string
	pairs  []string
}

func (p *parameterFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&p.pairs, "parameter", "p", nil,
		"One of the type's own parameters, as `KEY=VALUE`. VALUE is JSON, or else text. Repeat it for more.")
	flags.StringVar(&p.object, "parameters", "", "Several of them, as a `JSON` object, or as @FILE that holds one.")
}

// merged returns one object, in which a pair wins. It is nil if there are no parameters.
func (p *parameterFlags) merged() (json.RawMessage, error) {
	parameters, err := p.readObject()
	if err != nil {
		return nil, err
	}
	pairs, err := keyValues("parameter", p.pairs)
	if err != nil {
		return nil, err
	}
	for key, text := range pairs {
		value := json.RawMessage(text)
		if !json.Valid(value) {
			if value, err = json.Marshal(text); err != nil {
				return nil, err
			}
		}
		parameters[strings.ReplaceAll(key, "-", "_")] = value
	}
	if len(parameters) == 0 {
		return nil, nil
	}
	return json.Marshal(parameters)
}

// source returns the object's text, and how an error names it.
func (p *parameterFlags) source() (name string, text []byte, err error) {
	path, inFile := strings.CutPrefix(p.object, "@")
	if !inFile {
		return "--parameters", []byte(p.object), nil
	} else if text, err = readText(path); err != nil {
		return "", nil, errs.New(errs.Invalid, "--parameters: %w", err)
	}
	return path, text, nil
}

func (p *parameterFlags) readObject() (map[string]json.RawMessage, error) {
	parameters := map[string]json.RawMessage{}
	if p.object == "" {
		return parameters, nil
	}
	name, text, err := p.source()
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &parameters)
	keys := keysOf(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		place := position{file: name, line: lineAt(text, max(0, int(syntax.Offset)-1))}
		if len(keys) > 0 {
			place.key = keys[len(keys)-1].key
		}
		return nil, place.fault(fmt.Errorf("--parameters is not a JSON object: %w", err))
	} else if err != nil || parameters == nil {
		return nil, position{file: name, line: 1}.fault(errors.New("--parameters is not a JSON object"))
	}
	for i, each := range keys {
		if slices.ContainsFunc(keys[:i], func(earlier position) bool { return earlier.key == each.key }) {
			each.file = name
			return nil, each.fault(errors.New("it is given twice"))
		}
	}
	return parameters, nil
}

// mostParameters is far more than any type has.
const mostParameters = 1000

// keysOf gives those of a JSON object, as far as it can be read.
func keysOf(text []byte) (keys []position) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil
	}
	for len(keys) < mostParameters {
		token, _ := decoder.Token()
		key, isKey := token.(string)
		if !isKey {
			break
		}
		keys = append(keys, position{line: lineAt(text, int(decoder.InputOffset())), key: key})
		if decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return keys
}

var word = regexp.MustCompile(`"[^"]*"|\w+`)

// locate adds to a refusal the line of the file's first key that it names.
func (p *parameterFlags) locate(err error) error {
	if err == nil || !strings.HasPrefix(p.object, "@") || core.KindOf(err) != core.KindInvalid && core.KindOf(err) != core.KindUnsupported {
		return err
	}
	name, text, _ := p.source()
	keys := keysOf(text)
	pairs, _ := keyValues("parameter", p.pairs)
	for _, named := range word.FindAllString(err.Error(), -1) {
		for _, each := range keys {
			if _, isOverridden := pairs[each.key]; each.key == strings.Trim(named, `"`) && !isOverridden {
				each.file = name
				return errs.Like(err, "%s: %v", each, err)
			}
		}
	}
	return err
}
