package core

import (
	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

// CompactionOptions steer a compaction. A nil field is unset: it takes the table's lance.compaction.* config
// value, or else its default. The method Set(name, text string) error parses and checks one option by name.
// As JSON they are an object keyed by those names.
type CompactionOptions = compact.Options

// OptionInfo describes one option: its Name, Type, Default and a line of Help.
type OptionInfo = option.Info

// OptionType says what text an option takes.
type OptionType = option.Type

// The types of option.
const (
	// OptionInteger is a whole number.
	OptionInteger = option.Integer
	// OptionBytes is a whole number, with or without a unit such as MiB or GB.
	OptionBytes = option.Bytes
	// OptionFloat is a decimal number.
	OptionFloat = option.Float
	// OptionBool is true or false, in any case.
	OptionBool = option.Bool
	// OptionDuration is a number of seconds, or a time with units such as 90s or 1h30m.
	OptionDuration = option.Duration
	// OptionString is one of a few names.
	OptionString = option.String
	// OptionIntegerList is whole numbers separated by commas. It may be empty.
	OptionIntegerList = option.IntegerList
)

// DescribeCompactionOptions lists every option that CompactionOptions.Set takes, the most used first.
func DescribeCompactionOptions() []OptionInfo { return compact.DescribeOptions() }
