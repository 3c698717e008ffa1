package table

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

var (
	uriScheme     = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// localPath resolves a URI as stock Lance does: only a file: URI is percent-decoded, and only a path expands ~.
func localPath(uri string) (string, error) {
	if uri == "" || strings.ContainsRune(uri, 0) {
		return "", errs.New(errs.Invalid, "%q is not a table's path or URI", uri)
	}
	if strings.HasPrefix(strings.ToLower(uri), "file:/") {
		return fileURIPath(uri[len("file:"):])
	}
	if match := uriScheme.FindStringSubmatch(uri); match != nil {
		// The rest of the URI may hold a secret.
		return "", errs.New(errs.Unsupported,
			"the URI scheme %q is not supported: give a local path or a file:// URI", match[1])
	}
	if uri == "~" || strings.HasPrefix(uri, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errs.New(errs.Invalid, "cannot expand %q: %w", uri, err)
		}
		uri = home + uri[1:]
	}
	return filepath.Abs(uri)
}

func fileURIPath(path string) (string, error) {
	if end := strings.IndexAny(path, "?#"); end >= 0 {
		path = path[:end]
	}
	if rest, hasHost := strings.CutPrefix(path, "//"); hasHost {
		host, below, _ := strings.Cut(rest, "/")
		if host != "" && !strings.EqualFold(host, "localhost") {
			return "", errs.New(errs.Invalid, "a file:// URI cannot name a host: write file:///path, with three slashes")
		}
		path = "/" + below
	}
	// A percent sign that starts no escape stands for itself.
	return filepath.Clean(percentEscape.ReplaceAllStringFunc(path, func(escape string) string {
		decoded, _ := url.PathUnescape(escape)
		return decoded
	})), nil
}
