package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lancecompact/lancecompact/core"
)

// optionFlag collects the text of one option, for the core to parse.
type optionFlag struct {
	info  core.OptionInfo
	texts []string
}

func (f *optionFlag) Set(text string) error {
	if f.info.Type != core.OptionIntegerList && f.info.Type != core.OptionStringList {
		f.texts = nil
	}
	f.texts = append(f.texts, text)
	return nil
}

func (f *optionFlag) String() string { return strings.Join(f.texts, ",") }

func (f *optionFlag) Type() string {
	if f.info.Name == "policy" {
		return "JSON"
	}
	return map[core.OptionType]string{
		core.OptionInteger:     "N",
		core.OptionBytes:       "SIZE",
		core.OptionFloat:       "NUMBER",
		core.OptionBool:        "bool",
		core.OptionString:      "NAME",
		core.OptionIntegerList: "N,N,...",
		core.OptionStringList:  "COLUMN,...",
		core.OptionDuration:    "TIME",
	}[f.info.Type]
}

type optionFlags []*optionFlag

// addOptionFlags gives command a flag for each compaction option that it wants.
func addOptionFlags(command *cobra.Command, wants func(name string) bool) optionFlags {
	return addFlagsFor(command, slices.DeleteFunc(core.DescribeCompactionOptions(), func(info core.OptionInfo) bool { return !wants(info.Name) }))
}

func addFlagsFor(command *cobra.Command, options []core.OptionInfo) optionFlags {
	var flags optionFlags
	for _, info := range options {
		value, help := &optionFlag{info: info}, info.Help
		if info.Default != "" {
			help += " Default: " + info.Default + "."
		}
		flag := command.Flags().VarPF(value, flagName(info.Name), "", help)
		if info.Type == core.OptionBool {
			flag.NoOptDefVal = "true"
		}
		flags = append(flags, value)
	}
	return flags
}

// apply passes the flags that were given to set.
func (flags optionFlags) apply(set func(name, text string) error) error {
	for _, flag := range flags {
		if flag.texts == nil {
			continue
		}
		if err := set(flag.info.Name, flag.String()); err != nil {
			return err
		}
	}
	return nil
}

// suggestOption adds the core's guess at a misspelt option to the error for an unknown flag.
func suggestOption(_ *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	refusal := new(core.CompactionOptions).Set(unknown.GetSpecifiedName(), "")
	if _, guess, found := strings.Cut(fmt.Sprint(refusal), "did you mean "); found {
		return fmt.Errorf("%w; did you mean --%s?", err, flagName(strings.Trim(guess, `"?`)))
	}
	return err
}
