package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// largestTextFile has room for the centroids of a large index.
const largestTextFile = 1 << 30

// readText reads a file that somebody has typed.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), largestTextFile+1))
	if len(text) > largestTextFile {
		return nil, fmt.Errorf("%s is larger than %s", path, size(largestTextFile))
	}
	return text, err
}

// position is where a mistake is. Its key may be empty.
type position struct {
	file string
	line int
	key  string
}

func (p position) String() string {
	if p.key == "" {
		return fmt.Sprintf("%s, line %d", p.file, p.line)
	}
	return fmt.Sprintf("%s, line %d, key %s", p.file, p.line, printable(p.key))
}

func (p position) fault(cause error) error { return errs.New(errs.Invalid, "%s: %w", p, cause) }

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
