package analysis

import (
	"math"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/jsonb"
)

// deepestJSON is stock Lance's limit.
const deepestJSON = 127

// JSONAnalyzer is Analyzer for JSON values. Each token has the form path,type,value. A string gives one for each of
// its words that is kept.
type JSONAnalyzer struct {
	words *Speller
	whole *Analyzer
	// path has room for the rest of a token.
	path    []byte
	numbers []uint32
}

// NewJSON is like New.
func NewJSON(options Options, cacheBytes int, number func(token []byte) uint32) *JSONAnalyzer {
	whole := Options{Release: options.Release, Tokenizer: raw, DropFrom: math.MaxInt}
	return &JSONAnalyzer{words: NewSpeller(options, cacheBytes/2), whole: New(whole, cacheBytes/2, number)}
}

// Forget is for when the tokens get other numbers.
func (j *JSONAnalyzer) Forget() { j.whole.Forget() }

// Append appends the number of each token of a JSONB value.
func (j *JSONAnalyzer) Append(numbers []uint32, value []byte) ([]uint32, error) {
	j.numbers, j.path = numbers, j.path[:0]
	err := j.container(value, 1)
	return j.numbers, err
}

func (j *JSONAnalyzer) container(data []byte, depth int) error {
	if depth > deepestJSON {
		return errs.New(errs.Unsupported, "its JSON value is nested more than %d deep", deepestJSON)
	}
	keys, values, err := jsonb.Open(data)
	for outer := len(j.path); err == nil && values.Left() > 0; j.path = j.path[:outer] {
		if keys.Left() > 0 {
			if outer > 0 {
				j.path = append(j.path, '.')
			}
			// Open has checked the keys.
			key, _ := keys.Next()
			j.path = append(j.path, key.Data...)
		}
		var item jsonb.Value
		if item, err = values.Next(); err == nil {
			err = j.item(item, depth)
		}
	}
	return err
}

func (j *JSONAnalyzer) item(item jsonb.Value, depth int) error {
	switch item.Type {
	case jsonb.Null:
		j.add(",null,null", nil)
	case jsonb.False:
		j.add(",bool,false", nil)
	case jsonb.True:
		j.add(",bool,true", nil)
	case jsonb.String:
		return j.words.Each(item.Data, func(word []byte) { j.add(",str,", word) })
	case jsonb.Number:
		return j.addNumber(item.Data)
	case jsonb.Container:
		return j.container(item.Data, depth+1)
	}
	return nil
}

func (j *JSONAnalyzer) add(middle string, value []byte) {
	token := append(append(j.path, middle...), value...)
	j.numbers, j.path = j.whole.Append(j.numbers, token), token[:len(j.path)]
}

func (j *JSONAnalyzer) addNumber(data []byte) error {
	var digits [20]byte
	switch n, err := jsonb.ParseNumber(data); {
	case err != nil:
		return err
	case n.IsNegative:
		j.add(",number,", strconv.AppendInt(digits[:0], int64(n.Bits), 10))
	case !n.IsFloat:
		j.add(",number,", strconv.AppendUint(digits[:0], n.Bits, 10))
	case math.IsNaN(n.Float) || math.IsInf(n.Float, 0):
		j.add(",null,null", nil)
	default:
		j.add(",number,", []byte(formatFloat(reparse(n.Float))))
	}
	return nil
}

// formatFloat writes the shortest text, as 1.0, 0.00001, 1e-6 or 1e+16.
func formatFloat(value float64) string {
	if size := math.Abs(value); size != 0 && (size < 1e-5 || size >= 1e16) {
		return strings.Replace(strconv.FormatFloat(value, 'e', -1, 64), "e-0", "e-", 1)
	}
	text := strconv.FormatFloat(value, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// reparse repeats a detour of stock Lance, which may change the last digit: it prints a number, and reads it back as
// its digits, rounded to a float, times a power of ten.
func reparse(value float64) float64 {
	const largestPower = 308
	power := func(exponent int) float64 {
		// Unlike math.Pow10, this rounds once.
		rounded, _ := strconv.ParseFloat("1e"+strconv.Itoa(exponent), 64)
		return rounded
	}
	mantissa, exponentText, _ := strings.Cut(formatFloat(value), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	// Only a missing exponent fails to parse, which makes it zero.
	digits, _ := strconv.ParseFloat(whole+fraction, 64)
	exponent, _ := strconv.Atoi(exponentText)
	switch exponent -= len(fraction); {
	case exponent >= 0:
		return min(max(digits*power(exponent), -math.MaxFloat64), math.MaxFloat64)
	case exponent < -largestPower:
		return digits / power(largestPower) / power(-exponent-largestPower)
	}
	return digits / power(-exponent)
}
