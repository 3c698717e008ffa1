package store

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

var (
	uriScheme     = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	plainName     = regexp.MustCompile(`^[A-Za-z0-9$][A-Za-z0-9._-]*$`)
	tableQuery    = regexp.MustCompile(`^ddbTableName=([A-Za-z0-9_.-]{3,255})$`)
	azureHost     = regexp.MustCompile(`^[A-Za-z0-9-]+\.(dfs|blob)\.(core\.windows\.net|fabric\.microsoft\.com)$`)
)

// Address is where a tree of files is.
type Address struct {
	// Scheme is s3, gs, az, abfss, oss, cos or tos, or empty for a local folder.
	Scheme string
	Bucket string
	// Host is the Azure account's, if the URI names one.
	Host string
	// Path is an absolute folder, or a prefix of keys without slashes around it.
	Path string
	// CommitTable is the DynamoDB table of an s3+ddb:// URI, whose Scheme is s3.
	CommitTable string
}

// ParseAddress resolves a URI as stock Lance does: only a URI is percent-decoded, and only a path expands ~.
// Its errors never quote a URI, which may hold a secret.
func ParseAddress(uri string) (Address, error) {
	match := uriScheme.FindStringSubmatch(uri)
	if match == nil || strings.EqualFold(match[1], "file") {
		path, err := localPath(uri)
		return Address{Path: path}, err
	}
	switch scheme := strings.ToLower(match[1]); scheme {
	case "s3", "gs", "az", "abfss", "oss", "cos", "tos":
		return bucketAddress(scheme, strings.TrimRight(uri[len(match[0]):], " "))
	case "s3+ddb":
		rest, query, _ := strings.Cut(strings.TrimRight(uri[len(match[0]):], " "), "?")
		named := tableQuery.FindStringSubmatch(query)
		if named == nil {
			return Address{}, errs.New(errs.Invalid, "a URI for DynamoDB looks like s3+ddb://BUCKET/PATH?ddbTableName=TABLE, with no other query")
		}
		address, err := bucketAddress("s3", rest)
		address.CommitTable = named[1]
		return address, err
	}
	return Address{}, errs.New(errs.Unsupported,
		"the URI scheme %q is not supported: give a local path, or a file://, s3://, s3+ddb://, gs://, az://, abfss://, oss://, cos:// or tos:// URI", match[1])
}

// IsLocal says whether the address is a folder of this machine.
func (a Address) IsLocal() bool { return a.Scheme == "" }

// Join returns the address of a relative path, which is taken literally.
func (a Address) Join(path string) Address {
	if a.IsLocal() {
		a.Path = filepath.Join(a.Path, path)
	} else {
		a.Path = strings.Trim(a.Path+"/"+path, "/")
	}
	return a
}

var uriEscaper = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23", " ", "%20")

// String returns an absolute path or a URI, which holds no secret and parses to the same address.
func (a Address) String() string {
	if a.IsLocal() {
		return a.Path
	}
	root := a.Scheme + "://" + a.Bucket
	if a.Host != "" {
		root += "@" + a.Host
	}
	uri := strings.TrimSuffix(root+"/"+uriEscaper.Replace(a.Path), "/")
	if a.CommitTable != "" {
		return "s3+ddb" + strings.TrimPrefix(uri, a.Scheme) + "?ddbTableName=" + a.CommitTable
	}
	return uri
}

func bucketAddress(scheme, rest string) (a Address, err error) {
	authority, path, _ := strings.Cut(withoutQuery(rest), "/")
	a.Scheme, a.Bucket = scheme, authority
	if container, host, found := strings.Cut(authority, "@"); found && (scheme == "az" || scheme == "abfss") {
		if a.Bucket, a.Host = container, host; !azureHost.MatchString(host) {
			return Address{}, errs.New(errs.Invalid, "an Azure URI with an account looks like %s://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH", scheme)
		}
	}
	if !plainName.MatchString(a.Bucket) {
		return Address{}, errs.New(errs.Invalid,
			"the URI must start with %s://BUCKET/: credentials and an endpoint belong in the storage options", scheme)
	}
	a.Path, err = keyPrefix(path)
	return a, err
}

func keyPrefix(path string) (string, error) {
	var segments []string
	for _, segment := range strings.Split(path, "/") {
		switch segment = unescape(segment); segment {
		case ".":
		case "..":
			segments = segments[:max(0, len(segments)-1)]
		default:
			segments = append(segments, segment)
		}
	}
	prefix := strings.TrimSuffix(strings.Join(segments, "/"), "/")
	if prefix != "" && !IsKey(prefix) {
		return "", errs.New(errs.Invalid, "the URI's path has an empty segment, a control character or bytes that are not UTF-8")
	}
	return prefix, nil
}

// IsKey says whether a relative path means the same to every object store.
func IsKey(path string) bool {
	return utf8.ValidString(path) && !strings.ContainsFunc(path, func(r rune) bool { return r <= unicode.MaxASCII && unicode.IsControl(r) }) &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool { return segment == "" || segment == "." || segment == ".." })
}

func withoutQuery(uri string) string {
	if end := strings.IndexAny(uri, "?#"); end >= 0 {
		return uri[:end]
	}
	return uri
}

// unescape lets a percent sign that starts no escape stand for itself.
func unescape(text string) string {
	return percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		decoded, _ := url.PathUnescape(escape)
		return decoded
	})
}

func localPath(uri string) (string, error) {
	if uri == "" || strings.ContainsRune(uri, 0) {
		return "", errs.New(errs.Invalid, "%q is not a table's path or URI", uri)
	}
	if strings.HasPrefix(strings.ToLower(uri), "file:/") {
		return fileURIPath(withoutQuery(uri[len("file:"):]))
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
	if rest, hasHost := strings.CutPrefix(path, "//"); hasHost {
		host, below, _ := strings.Cut(rest, "/")
		if host != "" && !strings.EqualFold(host, "localhost") {
			return "", errs.New(errs.Invalid, "a file:// URI cannot name a host: write file:///path, with three slashes")
		}
		path = "/" + below
	}
	return filepath.Clean(unescape(path)), nil
}
