package table

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Tombstone stands, among a data file's fields, for a column that a later file replaces.
const Tombstone = -2

// WithFile returns a fragment in which a new file holds the moved fields. Files that are left with no field
// that isNeeded are dropped.
func WithFile(fragment *pb.Fragment, added *pb.DataFile, moved, isNeeded func(id int32) bool) *pb.Fragment {
	changed := proto.CloneOf(fragment)
	for _, data := range changed.Files {
		for i, id := range data.Fields {
			if moved(id) {
				data.Fields[i] = Tombstone
			}
		}
	}
	changed.Files = append(slices.DeleteFunc(changed.Files, func(data *pb.DataFile) bool { return !slices.ContainsFunc(data.Fields, isNeeded) }), added)
	return changed
}

// MoveColumns puts fragments that WithFile made in the place of those with their ids. No value may have changed.
func (d *Draft) MoveColumns(changed []*pb.Fragment) (*pb.Transaction, error) {
	tableVersion, err := d.FileVersion()
	if err != nil {
		return nil, err
	}
	byID, replacement := map[uint64]*pb.Fragment{}, &pb.Transaction_ReplaceFiles{ChangesValues: new(false)}
	for _, fragment := range changed {
		byID[fragment.Id] = fragment
		d.noteFileVersions(fragment, tableVersion)
		added := fragment.Files[len(fragment.Files)-1]
		replacement.Groups = append(replacement.Groups, &pb.Transaction_ReplaceFiles_Group{FragmentId: fragment.Id, NewFile: added})
	}
	d.Manifest.Fragments = slices.Clone(d.Manifest.Fragments)
	for i, fragment := range d.Manifest.Fragments {
		if now := byID[fragment.Id]; now != nil {
			d.Manifest.Fragments[i] = now
		}
	}
	return &pb.Transaction{Operation: &pb.Transaction_DataReplacement{DataReplacement: replacement}}, nil
}
