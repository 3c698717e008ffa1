package namespace

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// properties are taken out as they are read, which leaves those that nobody knows.
type properties struct {
	impl   string
	unread map[string]string
	err    error
}

func readProperties(impl string, config Config) *properties {
	return &properties{impl: impl, unread: merged(config.Properties, nil)}
}

func (p *properties) text(name string) string {
	defer delete(p.unread, name)
	return p.unread[name]
}

func (p *properties) required(name string) string {
	value := p.text(name)
	if value == "" {
		p.fail(errs.Invalid, "needs the property %q", name)
	}
	return value
}

func (p *properties) flag(name string, byDefault bool) bool {
	value := strings.ToLower(cmp.Or(p.text(name), fmt.Sprint(byDefault)))
	if value != "true" && value != "false" {
		p.fail(errs.Invalid, "needs true or false for the property %q", name)
	}
	return value == "true"
}

// under returns the properties whose names have a prefix, without it.
func (p *properties) under(prefix string) map[string]string {
	found := map[string]string{}
	for name := range p.unread {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			found[rest] = p.text(name)
		}
	}
	return found
}

func (p *properties) fail(kind errs.Kind, format string, args ...any) {
	if p.err == nil {
		p.err = errs.New(kind, "the %s namespace %s", p.impl, fmt.Sprintf(format, args...))
	}
}

// finish refuses the properties that would change who we are to the storage, and warns of other unknown ones.
func (p *properties) finish(warn func(string)) error {
	for _, prefix := range []string{"credential_vendor.", "dynamic_context_provider."} {
		if len(p.under(prefix)) > 0 {
			p.fail(errs.Unsupported, "of lancecompact does not support the properties %s*", prefix)
		}
	}
	p.text("ops_metrics_enabled")
	if p.err == nil && warn != nil {
		for _, name := range slices.Sorted(maps.Keys(p.unread)) {
			warn(fmt.Sprintf("the %s namespace ignores the property %q", p.impl, name))
		}
	}
	return p.err
}

var secretName = regexp.MustCompile(`(?i)^headers?\.|key|secret|token|passw|credential|auth`)

// shortestSecret keeps a header such as "X-Version: 1" from blanking digits all over a message.
const shortestSecret = 4

// secrets are what a server's or a client's error might repeat, longest first.
type secrets []string

func secretsOf(config Config) (found secrets) {
	for _, values := range []map[string]string{config.Properties, config.Storage.Options} {
		for name, value := range values {
			if address, err := url.Parse(value); err == nil && address.User != nil {
				password, _ := address.User.Password()
				found = append(found, address.User.String(), password)
			}
			if secretName.MatchString(name) {
				found = append(append(found, value), strings.Fields(value)...)
			}
		}
	}
	found = slices.DeleteFunc(found, func(secret string) bool { return len(secret) < shortestSecret })
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
	}
	return text
}
