package main

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/pflag"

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

func (p *parameterFlags) readObject() (_ map[string]json.RawMessage, err error) {
	parameters, text := map[string]json.RawMessage{}, []byte(p.object)
	if p.object == "" {
		return parameters, nil
	}
	if path, inFile := strings.CutPrefix(p.object, "@"); inFile {
		if text, err = os.ReadFile(path); err != nil {
			return nil, errs.New(errs.Invalid, "--parameters: %w", err)
		}
	}
	if json.Unmarshal(text, &parameters) != nil || parameters == nil {
		return nil, errs.New(errs.Invalid, "--parameters is not a JSON object: %.200s", p.object)
	}
	return parameters, nil
}
