package cleanup

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// claim is the most that the versions say of a file.
type claim uint8

const (
	// unclaimed is a file that no version names. It may be a running writer's.
	unclaimed claim = iota
	// expired is one that only versions on their way out name.
	expired
	kept
)

// names holds the claim on each data, deletion and transaction file, managed blob and index folder, by its path under the table.
// It grows with the files, however many versions name each.
type names struct {
	mutex  sync.Mutex
	claims map[string]claim
}

func (n *names) of(file string) claim {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.claims[canonical(file)]
}

func (n *names) raise(file string, to claim) {
	file = canonical(file)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.claims[file] = max(n.claims[file], to)
}

// note takes a name from a manifest. Doubt always keeps a file: a base path may be another way to write this table's
// place, so what a kept version names under any base is kept here too, and what an expired one names there proves nothing.
func (n *names) note(folder, name string, baseID *uint32, by claim) {
	if by == kept || baseID == nil {
		n.raise(folder+"/"+name, by)
	}
	// This name also stands for the file's blob sidecars.
	if last := path.Base(unescaped(name)); by == kept && last != name {
		n.raise(folder+"/"+last, by)
	}
}

// noteFragment also says whether any of the fragment's files is under a base path.
func (n *names) noteFragment(fragment *pb.Fragment, by claim) (borrows bool, _ error) {
	for _, data := range fragment.Files {
		n.note(table.DataFolder, data.Path, data.BaseId, by)
		borrows = borrows || data.BaseId != nil
	}
	for _, external := range []*pb.FileRange{fragment.ExternalRowIds, fragment.ExternalCreatedAt, fragment.ExternalUpdatedAt} {
		if external == nil || by != kept {
			continue
		}
		// It may be anywhere, even in a folder that goes as a whole.
		for file := canonical(external.Path); strings.Contains(file, "/"); file = path.Dir(file) {
			n.raise(file, kept)
			n.raise(path.Dir(file)+dataSuffix, kept)
		}
	}
	if deletions := fragment.DeletionFile; deletions != nil && deletions.Inline == nil {
		name, err := table.DeletionName(fragment)
		if err != nil {
			return false, err
		}
		n.note(table.DeletionsFolder, name, deletions.BaseId, by)
		borrows = borrows || deletions.BaseId != nil
	}
	return borrows, nil
}

// canonical makes the ways to write one path equal. Stock Lance escapes some characters of a name as it stores the file.
func canonical(file string) string { return strings.TrimPrefix(path.Clean(unescaped(file)), "/") }

var percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// unescaped undoes any number of layers of escaping. A percent sign that starts no escape stands for itself.
func unescaped(text string) string {
	for strings.Contains(text, "%") && percentEscape.MatchString(text) {
		text = percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
			plain, _ := url.PathUnescape(escape)
			return plain
		})
	}
	return text
}
