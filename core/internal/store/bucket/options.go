package bucket

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Key is one storage option.
type Key struct {
	// Names has the name that code uses, and then the aliases. Of two in one map, the earlier wins.
	Names []string
	Role  Role
}

// Role says how an option's value is treated.
type Role uint8

const (
	// Plain is any other option.
	Plain Role = iota
	// Identity chooses credentials. Vended credentials displace all such options, and all secret ones.
	Identity
	// Secret is a credential that no message may show.
	Secret
)

// NewKey makes a key whose names each work with any of some prefixes.
func NewKey(role Role, prefixes []string, names ...string) Key {
	key := Key{Role: role}
	for _, prefix := range prefixes {
		for _, name := range names {
			key.Names = append(key.Names, prefix+name)
		}
	}
	return key
}

const (
	headerPrefix  = "headers."
	expiresAt     = "expires_at_millis"
	refreshOffset = "refresh_offset_millis"
)

var commonKeys = func() (keys []Key) {
	for _, name := range []string{
		"allow_http", "allow_invalid_certificates", "connect_timeout", "timeout", "user_agent",
		"proxy_url", "proxy_ca_certificate", "proxy_excludes",
	} {
		keys = append(keys, NewKey(Plain, []string{"", "aws_", "azure_", "google_"}, name))
	}
	// What local_fsync asks for is always done, and the tags that disable_tagging stops are never written.
	for _, name := range []string{
		"client_max_retries", "client_retry_timeout", "download_retry_count", expiresAt, refreshOffset,
		"local_fsync", "disable_tagging", "aws_disable_tagging", "azure_disable_tagging",
	} {
		keys = append(keys, Key{Names: []string{name}})
	}
	return keys
}()

// overridingVariables beat the options that they stand for, and later ones beat earlier ones.
var overridingVariables = [][2]string{
	{"AZURE_STORAGE_ALLOW_HTTP", "allow_http"}, {"AZURE_STORAGE_USE_HTTP", "allow_http"}, {"AWS_ALLOW_HTTP", "allow_http"},
	{"OBJECT_STORE_CLIENT_MAX_RETRIES", "client_max_retries"}, {"OBJECT_STORE_CLIENT_RETRY_TIMEOUT", "client_retry_timeout"},
}

var (
	baseScope = regexp.MustCompile(`^base_\d+\.`)
	// Ignoring one of these would write data unencrypted, as someone else, or past the table's lock.
	unsafeName = regexp.MustCompile(`encrypt|kms|(^|[_.-])(sse|cpk|cmek|csek|acl)([_.-]|$)|assume_role|impersonat|dynamo|ddb`)
)

func (v *Vendor) allKeys() []Key { return slices.Concat(v.Keys, commonKeys) }

// Knows says whether the vendor supports an option, for a table or for one of its bases.
func (v *Vendor) Knows(name string) bool {
	name = baseScope.ReplaceAllString(strings.ToLower(name), "")
	return strings.HasPrefix(name, headerPrefix) ||
		slices.ContainsFunc(v.allKeys(), func(key Key) bool { return slices.Contains(key.Names, name) })
}

// Settings are the options of one store, gathered from every source, by their first names.
type Settings struct {
	values      map[string]string
	headers     http.Header
	environment map[string]string
	secrets     []string
	// Kept lasts as long as the engine, for what is slow to get and the same for many stores.
	Kept *sync.Map
	// IsOfBase says that the store is one of a table's base paths.
	IsOfBase bool
	// masked has the options that the caller set to nothing, so that no variable stands in.
	masked map[string]bool
	// err is the first value that did not parse.
	err error
}

// scoped lowers the names of options, and applies those of one base.
func scoped(options map[string]string, baseID *uint32) map[string]string {
	lowered := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		lower := strings.ToLower(name)
		if scope := baseScope.FindString(lower); scope == "" {
			lowered[lower] = options[name]
		} else if baseID != nil && scope == fmt.Sprintf("base_%d.", *baseID) {
			lowered[baseMark+lower[len(scope):]] = options[name]
		}
	}
	return lowered
}

// baseMark starts the names of a base's own options, which beat the general ones under any alias.
const baseMark = "\x00"

func (k Key) find(options map[string]string) string {
	for _, mark := range []string{baseMark, ""} {
		for _, name := range k.Names {
			if value := options[mark+name]; value != "" {
				return value
			}
		}
	}
	return ""
}

func (k Key) isIn(options map[string]string) bool {
	return slices.ContainsFunc(k.Names, func(name string) bool {
		_, general := options[name]
		_, own := options[baseMark+name]
		return general || own
	})
}

// settle ranks the sources: a few variables, then vended options, the caller's, and the other variables.
func (v *Vendor) settle(options, vended, environment map[string]string, baseID *uint32) (*Settings, error) {
	s := &Settings{values: map[string]string{}, headers: http.Header{}, environment: environment, masked: map[string]bool{}, IsOfBase: baseID != nil}
	variables := scoped(environment, nil)
	options, vended = scoped(options, baseID), scoped(vended, baseID)
	keys := v.allKeys()
	displaces := slices.ContainsFunc(keys, func(key Key) bool { return key.Role == Secret && key.find(vended) != "" })
	for _, key := range keys {
		for rank, source := range []map[string]string{variables, options, vended} {
			value := key.find(source)
			if value != "" && key.Role == Secret {
				s.Hide(value)
			}
			if value != "" && (!displaces || key.Role == Plain || rank == 2) {
				s.values[key.Names[0]] = value
			} else if rank == 1 && value == "" && key.isIn(options) {
				s.values[key.Names[0]], s.masked[key.Names[0]] = "", true
			}
		}
	}
	for _, pair := range overridingVariables {
		if value := environment[pair[0]]; value != "" {
			s.values[pair[1]] = value
		}
	}
	s.headers.Set("User-Agent", cmp.Or(s.Text("user_agent"), "lancecompact"))
	for _, source := range []map[string]string{options, vended} {
		if err := s.takeRest(v, source); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// takeRest gathers headers, and refuses the unknown options that cannot be ignored.
func (s *Settings) takeRest(v *Vendor, options map[string]string) error {
	for _, marked := range slices.Backward(slices.Sorted(maps.Keys(options))) {
		name, value := strings.TrimPrefix(marked, baseMark), options[marked]
		if header, isHeader := strings.CutPrefix(name, headerPrefix); isHeader {
			s.headers.Set(header, value)
			s.Hide(value)
		} else if IsUnsafe(name, value) && !v.Knows(name) {
			return Unsafe(name)
		}
	}
	return nil
}

// IsUnsafe says whether an unknown option must not be ignored.
func IsUnsafe(name, value string) bool {
	return value != "" && unsafeName.MatchString(strings.ToLower(name))
}

// Unsafe refuses an option.
func Unsafe(name string) error {
	return errs.New(errs.Unsupported, "the storage option %q is not supported, and ignoring it would be unsafe", name)
}

// Text returns an option's value, which is empty if it is unset.
func (s *Settings) Text(name string) string { return s.values[name] }

// IsMasked says that the caller set an option to nothing.
func (s *Settings) IsMasked(name string) bool { return s.masked[name] }

// Fingerprint is equal for settings that have the same options, and the same variables under a prefix. It holds secrets.
func (s *Settings) Fingerprint(prefix string) string {
	variables := maps.Clone(s.environment)
	maps.DeleteFunc(variables, func(name, _ string) bool { return !strings.HasPrefix(name, prefix) && name != "HOME" })
	return fmt.Sprintf("%q %q", s.values, variables)
}

// Variable returns an environment variable that stands for no option.
func (s *Settings) Variable(name string) string { return s.environment[name] }

// Headers go on every request.
func (s *Settings) Headers() http.Header { return s.headers.Clone() }

// Hide keeps a secret out of messages.
func (s *Settings) Hide(secret string) { s.secrets = append(s.secrets, secret) }

// Err reports the first option that Flag, or its like, could not parse.
func (s *Settings) Err() error { return s.err }

func (s *Settings) reject(name, want string) {
	if s.err == nil {
		s.err = errs.New(errs.Invalid, "the storage option %q must be %s", name, want)
	}
}

// Flag returns a boolean option, which is false if it is unset.
func (s *Settings) Flag(name string) bool {
	switch strings.ToLower(s.values[name]) {
	case "1", "true", "on", "yes", "y":
		return true
	case "", "0", "false", "off", "no", "n":
	default:
		s.reject(name, "true or false")
	}
	return false
}

func (s *Settings) number(name string, unset int64) int64 {
	if s.values[name] == "" {
		return unset
	}
	n, err := strconv.ParseUint(s.values[name], 10, 43)
	if err != nil {
		s.reject(name, "a whole number")
	}
	return int64(n)
}

var longUnits = strings.NewReplacer(" ", "", "seconds", "s", "second", "s", "secs", "s", "msec", "ms", "sec", "s",
	"minutes", "m", "minute", "m", "mins", "m", "min", "m", "hours", "h", "hour", "h", "hrs", "h", "hr", "h", "millis", "ms")

func (s *Settings) duration(name string, unset time.Duration) time.Duration {
	if s.values[name] == "" {
		return unset
	}
	d, err := time.ParseDuration(longUnits.Replace(s.values[name]))
	if err != nil || d <= 0 {
		s.reject(name, "a time with a unit, such as 30s")
	}
	return min(d, 24*time.Hour)
}
