package cli

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// number writes a count with commas between its thousands.
func number[N int64 | uint64](n N) string { return grouped(fmt.Sprint(n)) }

func grouped(digits string) string {
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func counted[N int64 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprint(bytes, " B")
	}
	amount, units := float64(bytes)/1024, "KMGTPE"
	for amount >= 1023.95 {
		amount, units = amount/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", amount, units[0])
}

// printable quotes a name from a table if it would otherwise vanish, break a line or steer the terminal.
func printable(name string) string {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// orEmpty makes a list that is [] in JSON, and never null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// columns lines rows up. alignment has an l or an r for each column.
func columns(alignment string, rows [][]string) string {
	widths := make([]int, len(alignment))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			width := widths[i]
			if alignment[i] == 'l' {
				width = -width
			}
			line += fmt.Sprintf("  %*s", width, cell)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}
