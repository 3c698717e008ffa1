package namespace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Pattern chooses tables by their ids under a root, as a line of .gitignore chooses files.
type Pattern string

// Check refuses one that could match nothing.
func (p Pattern) Check() error {
	if strings.Trim(string(p), "/") == "" || !doublestar.ValidatePattern(string(p)) {
		return errs.New(errs.Invalid, "%q is not a pattern: it is empty, or a bracket or a brace is not closed", string(p))
	}
	return nil
}

// Matches is also true if the pattern matches a folder or a namespace above the table. People write a name with or
// without its suffix, and an id with slashes or dots.
func (p Pattern) Matches(id []string) bool {
	pattern := strings.TrimSuffix(strings.TrimSuffix(string(p), "/"), tableSuffix)
	atAnyDepth := !strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	for end := range id {
		names := []string{strings.Join(id[:end+1], "/"), strings.Join(id[:end+1], ".")}
		if atAnyDepth {
			names = append(names, id[end])
		}
		if slices.ContainsFunc(names, func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) }) {
			return true
		}
	}
	return false
}

// Filter chooses among the tables of a root. The zero value takes all.
type Filter struct {
	Include, Exclude []string
	// OwnTablesOnly leaves out child namespaces. It is for a catalog.
	OwnTablesOnly bool
}

func (f Filter) check() error {
	for _, pattern := range slices.Concat(f.Include, f.Exclude) {
		if err := Pattern(pattern).Check(); err != nil {
			return err
		}
	}
	return nil
}

// sieve applies a filter during one scan, and notes the patterns that matched.
type sieve struct {
	Filter
	matched map[string]bool
}

func (s *sieve) matches(patterns []string, id []string) (found bool) {
	for _, pattern := range patterns {
		if Pattern(pattern).Matches(id) {
			found, s.matched[pattern] = true, true
		}
	}
	return found
}

// excludes is for folders and namespaces too.
func (s *sieve) excludes(id []string) bool { return s.matches(s.Exclude, id) }

func (s *sieve) includes(id []string) bool { return s.matches(s.Include, id) || len(s.Include) == 0 }

func (s *sieve) warnOfUnmatched(root string, warn func(message string)) {
	for _, pattern := range slices.Concat(s.Include, s.Exclude) {
		if !s.matched[pattern] {
			warn(fmt.Sprintf("the pattern %q matches nothing in %s", pattern, root))
		}
	}
}
