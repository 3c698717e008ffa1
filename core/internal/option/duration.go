package option

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day   = 24 * time.Hour
	year  = day * 36525 / 100
	month = day * 3044 / 100
)

// timeUnits are those that stock Lance reads in a table's config. M is a month, and m a minute.
var timeUnits = map[time.Duration]string{
	time.Nanosecond:  "nanos nsec ns",
	time.Microsecond: "usec us µs",
	time.Millisecond: "millis msec ms",
	time.Second:      "seconds second secs sec s",
	time.Minute:      "minutes minute mins min m",
	time.Hour:        "hours hour hrs hr h",
	day:              "days day d",
	7 * day:          "weeks week wks wk w",
	month:            "months month M",
	year:             "years year yrs yr y",
}

var (
	plainSeconds  = regexp.MustCompile(`^\d+(\.\d+)?([eE][-+]?\d+)?$`)
	timeTerm      = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(\pL+)\s*`)
	errNoDuration = errors.New("it must be a number of seconds, or a duration such as 90s, 12h or 14days, and not negative")
)

// readDuration reads a number of seconds, or a sum of terms such as "1day 12h". One of over 292 years is cut to that.
func readDuration(text string) (time.Duration, error) {
	var nanos float64
	if plainSeconds.MatchString(text) {
		seconds, _ := strconv.ParseFloat(text, 64) // too large a number gives infinity
		nanos, text = seconds*float64(time.Second), ""
	} else if text == "" {
		return 0, errNoDuration
	}
	for text != "" {
		term := timeTerm.FindStringSubmatch(text)
		if term == nil || timeUnit(term[2]) == 0 {
			return 0, errNoDuration
		}
		amount, _ := strconv.ParseFloat(term[1], 64)
		nanos, text = nanos+amount*float64(timeUnit(term[2])), text[len(term[0]):]
	}
	if nanos >= math.MaxInt64 {
		return math.MaxInt64, nil
	}
	return time.Duration(math.Round(nanos)), nil
}

// IsBareNumber says whether a duration's text is a number with no unit, other than zero, which needs none.
func IsBareNumber(text string) bool {
	text = strings.TrimSpace(text)
	number, _ := strconv.ParseFloat(text, 64)
	return plainSeconds.MatchString(text) && number != 0
}

// ReadTime parses a duration that has its units, as stock Lance demands in a table's config.
func ReadTime(text string, least time.Duration) (time.Duration, error) {
	read, err := readDuration(strings.TrimSpace(text))
	switch {
	case err != nil || IsBareNumber(text):
		return 0, errors.New("it must be a time with its unit, such as 12h or 14days, and not negative")
	case read == 0 && least == time.Nanosecond:
		return 0, errors.New("it must be more than zero")
	case read < least:
		return 0, fmt.Errorf("it must be at least %g days", float64(least)/float64(day))
	}
	return read, nil
}

// FormatTime gives text for ReadTime.
func FormatTime(duration time.Duration) string {
	return strconv.FormatFloat(duration.Seconds(), 'f', -1, 64) + "s"
}

func timeUnit(name string) time.Duration {
	for unit, names := range timeUnits {
		if strings.Contains(" "+names+" ", " "+name+" ") {
			return unit
		}
	}
	return 0
}
