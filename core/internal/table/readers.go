package table

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

const (
	// OldestReaderKey is the config key that names the oldest Lance that uses a table.
	OldestReaderKey = "lancecompact.oldest_reader"

	stockLibrary = "lance"
	// lastLanceProperty carries LastLance through our commits, since a cleanup removes the manifest that shows it.
	// It is empty if that is unknown.
	lastLanceProperty  = "lancecompact.last_lance"
	ownVersionProperty = "lancecompact.version"
)

// DeclaredReader returns the release that the table's config names, or Unknown.
func (s *Snapshot) DeclaredReader() (release.Version, error) {
	text, isSet := s.Manifest.Config[OldestReaderKey]
	if !isSet {
		return release.Unknown, nil
	}
	version, err := release.Parse(text)
	if err != nil {
		return version, fmt.Errorf("the table's config key %s: %w", OldestReaderKey, err)
	}
	return version, nil
}

// LastLance returns the release of stock Lance that committed last, or Unknown.
func (s *Snapshot) LastLance(ctx context.Context) (release.Version, error) {
	text, err := s.lastLance(ctx)
	version, _ := release.Parse(text) // what does not parse is no sign
	return version, err
}

func (s *Snapshot) lastLance(ctx context.Context) (string, error) {
	if text, found := s.showsLastLance(); found {
		return text, nil
	}
	listed, err := s.Table.list(ctx, allVersions)
	if err != nil {
		return "", err
	}
	slices.Sort(listed.versions)
	for _, version := range slices.Backward(listed.versions) {
		if version >= s.Version() {
			continue
		}
		switch earlier, err := s.At(ctx, version); {
		case err == nil:
			if text, found := earlier.showsLastLance(); found {
				return text, nil
			}
		case errs.KindOf(err) == errs.IO, errs.KindOf(err) == errs.Cancelled:
			return "", err
		}
	}
	return "", nil
}

func (s *Snapshot) showsLastLance() (text string, found bool) {
	if writer := s.Manifest.Writer; writer == nil || writer.Library == stockLibrary {
		return writer.GetVersion(), true
	}
	text, found = s.Properties[lastLanceProperty]
	return text, found
}

// sign names us as the writer of the draft.
func (d *Draft) sign(transaction *pb.Transaction) {
	properties := map[string]string{lastLanceProperty: d.lastLanceText, ownVersionProperty: d.Table.env.WriterVersion}
	maps.Copy(properties, transaction.Properties)
	transaction.Properties, d.Properties = properties, properties
	// Naming a writer would vouch for row counts that an unnamed one left.
	if d.Manifest.Writer != nil {
		// Lance 1 and earlier take any library's version for their own, and below 0.8.15 cannot write on top of an index.
		d.Manifest.Writer = &pb.Manifest_Writer{Library: library, Version: release.Newest.String() + ".0.0"}
	}
}

// IsOurs says whether lancecompact committed the version.
func (s *Snapshot) IsOurs() bool { return s.Manifest.Writer.GetLibrary() == library }
