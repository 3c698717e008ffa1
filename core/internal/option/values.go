package option

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Value is one field, seen as text. A nil field is unset.
type Value interface {
	kind() Type
	// parse leaves the field alone if it fails.
	parse(text string) error
	// Text gives what parse would take.
	Text() (text string, isSet bool)
}

// Scalar is a value that read parses from text in lower case.
func Scalar[T any](field **T, of Type, read func(text string) (T, error)) Value {
	return scalar[T]{field, of, func(text string) (T, error) { return read(strings.ToLower(text)) }}
}

type scalar[T any] struct {
	field **T
	of    Type
	read  func(text string) (T, error)
}

func (s scalar[T]) kind() Type { return s.of }

func (s scalar[T]) parse(text string) error {
	parsed, err := s.read(strings.TrimSpace(text))
	if err == nil {
		*s.field = &parsed
	}
	return err
}

func (s scalar[T]) Text() (string, bool) {
	if *s.field == nil {
		return "", false
	}
	// Seconds are also the JSON form.
	if duration, is := any(**s.field).(time.Duration); is {
		return strconv.FormatFloat(duration.Seconds(), 'f', -1, 64), true
	}
	return fmt.Sprint(**s.field), true
}

// ReadInteger parses a whole number within some bounds.
func ReadInteger(text string, least, most int64) (int64, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	// Stock takes unsigned 64-bit numbers, and people write the largest to mean "no limit".
	if _, notUnsigned := strconv.ParseUint(text, 10, 64); err != nil && notUnsigned == nil {
		number, err = math.MaxInt64, nil
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errors.New("it does not fit in 64 bits")
	case err != nil:
		return 0, errors.New("it must be a whole number")
	case number < least:
		return 0, fmt.Errorf("it must be at least %d", least)
	case number > most:
		return 0, fmt.Errorf("it must be at most %d", most)
	}
	return number, nil
}

// Count is a whole number within some bounds.
func Count(field **int64, least, most int64) Value {
	return Scalar(field, Integer, func(text string) (int64, error) { return ReadInteger(text, least, most) })
}

var byteUnits = map[string]int64{
	"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// Size is a number of bytes, with or without a unit.
func Size(field **int64, least int64) Value {
	return Scalar(field, Bytes, func(text string) (int64, error) {
		if at := strings.IndexFunc(text, unicode.IsLetter); at >= 0 {
			amount, isNumber := new(big.Rat).SetString(strings.TrimSpace(text[:at]))
			unit, isUnit := byteUnits[text[at:]]
			if !isNumber || !isUnit {
				return 0, errors.New("it must be a size, such as 1048576, 512MiB or 2GB")
			}
			amount.Mul(amount, big.NewRat(unit, 1))
			text = new(big.Int).Quo(amount.Num(), amount.Denom()).String()
		}
		return ReadInteger(text, least, math.MaxInt64)
	})
}

// Flag is true or false.
func Flag(field **bool) Value {
	return Scalar(field, Bool, func(text string) (bool, error) {
		if text != "true" && text != "false" {
			return false, errors.New("it must be true or false")
		}
		return text == "true", nil
	})
}

// Share is a number that is not negative.
func Share(field **float64) Value {
	return Scalar(field, Float, func(text string) (float64, error) {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) || number < 0 {
			return 0, errors.New("it must be a number, 0 or more")
		}
		return number, nil
	})
}

// Period is a duration that is not negative.
func Period(field **time.Duration) Value { return scalar[time.Duration]{field, Duration, readDuration} }

// Time is a duration that has its units, and is no shorter than least.
func Time(field **time.Duration, least time.Duration) Value {
	return Custom(Duration, func(text string) error {
		read, err := ReadTime(text, least)
		if err == nil {
			*field = &read
		}
		return err
	}, func() (string, bool) {
		if *field == nil {
			return "", false
		}
		return FormatTime(**field), true
	})
}

// Custom is a value whose owner parses and writes its text.
func Custom(of Type, parse func(text string) error, text func() (text string, isSet bool)) Value {
	return custom{of, parse, text}
}

type custom struct {
	of    Type
	read  func(text string) error
	write func() (text string, isSet bool)
}

func (c custom) kind() Type              { return c.of }
func (c custom) parse(text string) error { return c.read(text) }
func (c custom) Text() (string, bool)    { return c.write() }

// Choice is one of some names.
func Choice(field **string, names ...string) Value {
	return Scalar(field, String, func(text string) (string, error) {
		if !slices.Contains(names, text) {
			return "", fmt.Errorf("it must be one of %s", strings.Join(names, ", "))
		}
		return text, nil
	})
}

type idList[T uint32 | uint64] struct {
	field      *[]T
	noun       string
	mayBeEmpty bool
}

// IDs is a set of numbers, each of which an error calls a noun.
func IDs[T uint32 | uint64](field *[]T, noun string, mayBeEmpty bool) Value {
	return idList[T]{field, noun, mayBeEmpty}
}

func (idList[T]) kind() Type { return IntegerList }

func (l idList[T]) parse(text string) error {
	ids := []T{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		id, err := ReadInteger(item, 0, int64(min(uint64(^T(0)), math.MaxInt64)))
		if err != nil {
			return fmt.Errorf("%q is no %s: %w", item, l.noun, err)
		}
		ids = append(ids, T(id))
	}
	if len(ids) == 0 && !l.mayBeEmpty {
		return errors.New("it must not be empty")
	}
	slices.Sort(ids)
	*l.field = slices.Compact(ids)
	return nil
}

func (l idList[T]) Text() (string, bool) {
	items := make([]string, len(*l.field))
	for i, id := range *l.field {
		items[i] = strconv.FormatUint(uint64(id), 10)
	}
	return strings.Join(items, ","), *l.field != nil
}

// Strings is a list of texts, none of them blank.
func Strings(field *[]string) Value {
	return Custom(StringList, func(text string) error {
		items, err := readStrings(strings.TrimSpace(text))
		if err == nil {
			*field = items
		}
		return err
	}, func() (string, bool) {
		text, _ := json.Marshal(*field) // strings always marshal
		return string(text), *field != nil
	})
}

func readStrings(text string) ([]string, error) {
	items, isQuoted := []string{}, false
	if strings.HasPrefix(text, "[") {
		if json.Unmarshal([]byte(text), &items) != nil {
			return nil, errors.New(`it must be names separated by commas, or a JSON array such as ["a", "b"]`)
		}
	} else {
		start := 0
		for i, each := range text + "," {
			if isQuoted = isQuoted != (each == '`'); each == ',' && !isQuoted {
				items, start = append(items, strings.TrimSpace(text[start:i])), i+1
			}
		}
		items = slices.DeleteFunc(items, func(item string) bool { return item == "" })
	}
	if isQuoted {
		return nil, errors.New("a backquote is not closed")
	} else if slices.ContainsFunc(items, func(item string) bool { return strings.TrimSpace(item) == "" }) {
		return nil, errors.New("it has a blank entry")
	}
	return items, nil
}
