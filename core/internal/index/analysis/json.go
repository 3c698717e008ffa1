package analysis

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Lance stores JSON as JSONB, whose words are big-endian. A container is a header with its kind and count, an entry
// with a type and a size for each key and then each value, and their bytes in that order.
const (
	scalarKind, objectKind, arrayKind = 1, 2, 4
	kindShift, typeShift              = 29, 28

	nullType, stringType, numberType, falseType, trueType, containerType = 0, 1, 2, 3, 4, 5

	// A number's first byte says what follows.
	zeroNumber, nanNumber, infinity, minusInfinity, signedNumber, unsignedNumber, floatNumber = 0, 0x10, 0x20, 0x30, 0x40, 0x50, 0x60

	// deepestJSON is stock Lance's limit.
	deepestJSON = 127
)

var (
	be             = binary.BigEndian
	errDamagedJSON = errs.New(errs.Corrupt, "its JSON value is damaged")
)

// JSONAnalyzer is Analyzer for JSON values. Each token has the form path,type,value. A string gives one for each of
// its words that is kept.
type JSONAnalyzer struct {
	// words numbers a string's words by their place in ends, and whole numbers the tokens.
	words, whole *Analyzer
	text         []byte
	ends         []int
	maxText      int

	// path has room for the rest of a token.
	path           []byte
	numbers, found []uint32
}

// NewJSON is like New.
func NewJSON(options Options, cacheBytes int, number func(token []byte) uint32) *JSONAnalyzer {
	j := &JSONAnalyzer{whole: New(Options{Release: options.Release, Tokenizer: raw, DropFrom: math.MaxInt}, cacheBytes/2, number), ends: []int{0}, maxText: cacheBytes / 4}
	j.words = New(options, cacheBytes/2, func(word []byte) uint32 {
		j.text = append(j.text, word...)
		j.ends = append(j.ends, len(j.text))
		return uint32(len(j.ends) - 1)
	})
	return j
}

// Forget is for when the tokens get other numbers.
func (j *JSONAnalyzer) Forget() { j.whole.Forget() }

// Append appends the number of each token of a JSONB value.
func (j *JSONAnalyzer) Append(numbers []uint32, value []byte) ([]uint32, error) {
	j.numbers, j.path = numbers, j.path[:0]
	err := j.container(value, 1)
	return j.numbers, err
}

// entries reads items one after another.
type entries struct{ words, data []byte }

func (e *entries) next() (entryType uint32, item []byte, sound bool) {
	word := be.Uint32(e.words)
	size := int(word & (1<<typeShift - 1))
	if e.words = e.words[4:]; size > len(e.data) {
		return 0, nil, false
	}
	item, e.data = e.data[:size], e.data[size:]
	return word >> typeShift & 7, item, true
}

// openContainer returns keys without words unless the container is an object.
func openContainer(data []byte) (keys, values entries, sound bool) {
	if len(data) < 4 {
		return keys, values, false
	}
	header, keyCount := be.Uint32(data), 0
	kind, count := header>>kindShift, int(header&(1<<kindShift-1))
	switch kind {
	case scalarKind:
		count = 1
	case objectKind:
		keyCount = count
	case arrayKind:
	default:
		return keys, values, false
	}
	size := 4 * (keyCount + count)
	if data = data[4:]; size > len(data) {
		return keys, values, false
	}
	keys = entries{data[:4*keyCount], data[size:]}
	for values = (entries{data[:size], data[size:]}); keyCount > 0; keyCount-- {
		if _, _, sound := values.next(); !sound {
			return keys, values, false
		}
	}
	return keys, values, true
}

func (j *JSONAnalyzer) container(data []byte, depth int) error {
	if depth > deepestJSON {
		return errs.New(errs.Unsupported, "its JSON value is nested more than %d deep", deepestJSON)
	}
	keys, values, sound := openContainer(data)
	if !sound {
		return errDamagedJSON
	}
	for outer := len(j.path); len(values.words) > 0; j.path = j.path[:outer] {
		if len(keys.words) > 0 {
			if outer > 0 {
				j.path = append(j.path, '.')
			}
			_, key, _ := keys.next()
			j.path = append(j.path, key...)
		}
		entryType, item, sound := values.next()
		if !sound {
			return errDamagedJSON
		}
		if err := j.item(entryType, item, depth); err != nil {
			return err
		}
	}
	return nil
}

func (j *JSONAnalyzer) item(entryType uint32, item []byte, depth int) error {
	switch entryType {
	case nullType:
		j.add(",null,null", nil)
	case falseType:
		j.add(",bool,false", nil)
	case trueType:
		j.add(",bool,true", nil)
	case stringType:
		j.addWords(item)
	case numberType:
		return j.addNumber(item)
	case containerType:
		return j.container(item, depth+1)
	default:
		return errs.New(errs.Unsupported, "its JSON value has the JSONB type %d, which is not supported", entryType)
	}
	return nil
}

func (j *JSONAnalyzer) add(middle string, value []byte) {
	token := append(append(j.path, middle...), value...)
	j.numbers, j.path = j.whole.Append(j.numbers, token), token[:len(j.path)]
}

func (j *JSONAnalyzer) addWords(text []byte) {
	if len(j.text)+8*len(j.ends) > j.maxText {
		j.words.Forget()
		j.text, j.ends = j.text[:0], j.ends[:1]
	}
	j.found = j.words.Append(j.found[:0], text)
	for _, word := range j.found {
		if word != Dropped {
			j.add(",str,", j.text[j.ends[word-1]:j.ends[word]])
		}
	}
}

func (j *JSONAnalyzer) addNumber(item []byte) error {
	if len(item) == 0 {
		return errDamagedJSON
	}
	var bits uint64
	for _, b := range item[1:] {
		bits = bits<<8 | uint64(b)
	}
	var digits [20]byte
	switch kind, unused := item[0], 64-8*(len(item)-1); {
	case kind > floatNumber || kind%0x10 != 0:
		return errs.New(errs.Unsupported, "its JSON value has a number of the JSONB kind %#x, which is not supported", kind)
	case unused < 0 || (kind == floatNumber && unused != 0):
		return errDamagedJSON
	case kind == zeroNumber || kind == unsignedNumber:
		j.add(",number,", strconv.AppendUint(digits[:0], bits, 10))
	case kind == signedNumber:
		j.add(",number,", strconv.AppendInt(digits[:0], int64(bits<<unused)>>unused, 10))
	case kind == nanNumber || kind == infinity || kind == minusInfinity || bits>>52&0x7ff == 0x7ff:
		j.add(",null,null", nil)
	default:
		j.add(",number,", []byte(formatFloat(reparse(math.Float64frombits(bits)))))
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
