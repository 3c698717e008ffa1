package compact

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

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
)

// value is one field of Options, seen as text.
type value interface {
	kind() OptionType
	// parse leaves the field alone if it fails.
	parse(text string) error
	text() (text string, isSet bool)
}

type scalar[T any] struct {
	field **T
	of    OptionType
	read  func(text string) (T, error)
}

func (s scalar[T]) kind() OptionType { return s.of }

func (s scalar[T]) parse(text string) error {
	parsed, err := s.read(strings.ToLower(strings.TrimSpace(text)))
	if err == nil {
		*s.field = &parsed
	}
	return err
}

func (s scalar[T]) text() (string, bool) {
	if *s.field == nil {
		return "", false
	}
	return fmt.Sprint(**s.field), true
}

func readInteger(text string, least, most int64) (int64, error) {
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

func count(field **int64, least, most int64) value {
	return scalar[int64]{field, OptionInteger, func(text string) (int64, error) { return readInteger(text, least, most) }}
}

func overlayLimit(field **int64) value {
	return scalar[int64]{field, OptionInteger, func(text string) (int64, error) {
		if text == "none" {
			return math.MaxInt64, nil
		}
		return readInteger(text, 0, math.MaxInt64)
	}}
}

var byteUnits = map[string]int64{
	"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func size(field **int64, least int64) value {
	return scalar[int64]{field, OptionBytes, func(text string) (int64, error) {
		if at := strings.IndexFunc(text, unicode.IsLetter); at >= 0 {
			amount, isNumber := new(big.Rat).SetString(strings.TrimSpace(text[:at]))
			unit, isUnit := byteUnits[text[at:]]
			if !isNumber || !isUnit {
				return 0, errors.New("it must be a size, such as 1048576, 512MiB or 2GB")
			}
			amount.Mul(amount, big.NewRat(unit, 1))
			text = new(big.Int).Quo(amount.Num(), amount.Denom()).String()
		}
		return readInteger(text, least, math.MaxInt64)
	}}
}

func boolean(field **bool) value {
	return scalar[bool]{field, OptionBool, func(text string) (bool, error) {
		if text != "true" && text != "false" {
			return false, errors.New("it must be true or false")
		}
		return text == "true", nil
	}}
}

func share(field **float64) value {
	return scalar[float64]{field, OptionFloat, func(text string) (float64, error) {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) || number < 0 {
			return 0, errors.New("it must be a number, 0 or more")
		}
		return number, nil
	}}
}

type durationValue struct{ scalar[time.Duration] }

func duration(field **time.Duration) value {
	return durationValue{scalar[time.Duration]{field, OptionDuration, readDuration}}
}

// text gives seconds, which is also the JSON form.
func (d durationValue) text() (string, bool) {
	if *d.field == nil {
		return "", false
	}
	return strconv.FormatFloat((*d.field).Seconds(), 'f', -1, 64), true
}

// longestDuration stands for "never", and survives the trip through seconds.
const longestDuration = 100 * 365 * 24 * time.Hour

func readDuration(text string) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if parsed, noUnits := time.ParseDuration(strings.ReplaceAll(text, " ", "")); err != nil && noUnits == nil {
		seconds, err = parsed.Seconds(), nil
	}
	if err != nil || math.IsNaN(seconds) || seconds < 0 {
		return 0, errors.New("it must be a number of seconds, or a time such as 90s, 5m or 1h30m, and not negative")
	}
	return time.Duration(math.Round(min(seconds, longestDuration.Seconds()) * float64(time.Second))), nil
}

func choice(field **string, names ...string) value {
	return scalar[string]{field, OptionString, func(text string) (string, error) {
		if !slices.Contains(names, text) {
			return "", fmt.Errorf("it must be one of %s", strings.Join(names, ", "))
		}
		return text, nil
	}}
}

func fileVersion(field **string) value {
	return scalar[string]{field, OptionString, func(text string) (string, error) {
		version, err := file.ParseVersion(text)
		return version.String(), err
	}}
}

type idList struct{ field *[]uint32 }

func (idList) kind() OptionType { return OptionIntegerList }

func (l idList) parse(text string) error {
	ids := []uint32{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		id, err := readInteger(item, 0, math.MaxUint32)
		if err != nil {
			return fmt.Errorf("%q is no fragment id: %w", item, err)
		}
		ids = append(ids, uint32(id))
	}
	slices.Sort(ids)
	*l.field = slices.Compact(ids)
	return nil
}

func (l idList) text() (string, bool) {
	items := make([]string, len(*l.field))
	for i, id := range *l.field {
		items[i] = strconv.FormatUint(uint64(id), 10)
	}
	return strings.Join(items, ","), *l.field != nil
}

// MarshalJSON writes the options that are set, as an object keyed by their names.
func (o Options) MarshalJSON() ([]byte, error) {
	object := map[string]any{}
	for _, each := range o.all() {
		text, isSet := each.value.text()
		switch {
		case !isSet:
		case each.value.kind() == OptionString:
			object[each.name] = text
		case each.value.kind() == OptionIntegerList:
			object[each.name] = json.RawMessage("[" + text + "]")
		default:
			object[each.name] = json.RawMessage(text)
		}
	}
	return json.Marshal(object)
}

// UnmarshalJSON passes each member of an object to Set. A null leaves its option alone.
func (o *Options) UnmarshalJSON(data []byte) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return errs.New(errs.Invalid, "compaction options must be a JSON object: %w", err)
	}
	for name, raw := range object {
		if string(raw) == "null" {
			continue
		}
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = strings.TrimSuffix(strings.TrimPrefix(string(raw), "["), "]")
		}
		if err := o.Set(name, text); err != nil {
			return err
		}
	}
	return nil
}

// didYouMean names the option that name starts, or else the one within a few typing errors of it.
func didYouMean(name string, options []option) string {
	name = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
	best, bestDistance := "", 1+len(name)/3
	for _, each := range options {
		distance := 0
		if len(name) < 4 || !strings.Contains(each.name, name) {
			distance = editDistance(name, each.name)
		}
		if distance < bestDistance {
			best, bestDistance = each.name, distance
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
