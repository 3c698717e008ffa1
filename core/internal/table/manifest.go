package table

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// A manifest file is sections, each a u32 length and a message, then the u64 offset of the last, then this.
const manifestTrailer = "\x00\x00\x02\x00LANC"

const (
	magic      = "LANC"
	footerSize = 8 + len(manifestTrailer)
	library    = "lancecompact"
)

var skipUnknown = proto.UnmarshalOptions{DiscardUnknown: true}

func decodeSection(data []byte, offset uint64, how proto.UnmarshalOptions, into proto.Message) error {
	name := into.ProtoReflect().Descriptor().Name()
	end := uint64(len(data) - footerSize)
	if offset > end || end-offset < 4 {
		return errs.New(errs.Corrupt, "its %s section starts outside the file", name)
	}
	size := uint64(binary.LittleEndian.Uint32(data[offset:]))
	if size > end-offset-4 {
		return errs.New(errs.Corrupt, "its %s section ends outside the file", name)
	}
	if err := how.Unmarshal(data[offset+4:][:size], into); err != nil {
		return errs.New(errs.Corrupt, "its %s section is corrupt: %w", name, err)
	}
	return nil
}

func decodeLastSection(data []byte, how proto.UnmarshalOptions, into proto.Message) error {
	if len(data) < footerSize || string(data[len(data)-len(magic):]) != magic {
		return errs.New(errs.Corrupt, "it is truncated or corrupt: it does not end in %s", magic)
	}
	return decodeSection(data, binary.LittleEndian.Uint64(data[len(data)-footerSize:]), how, into)
}

func decodeManifest(data []byte) (*Snapshot, error) {
	manifest := new(pb.Manifest)
	if err := decodeLastSection(data, proto.UnmarshalOptions{}, manifest); err != nil {
		return nil, err
	}
	if err := checkFlags("reader", manifest.ReaderFlags); err != nil {
		return nil, err
	}
	if err := sortFragments(manifest.Fragments); err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Manifest: manifest}
	if offset := manifest.IndexSectionOffset; offset != nil {
		snapshot.Indexes = new(pb.IndexSection)
		if err := decodeSection(data, *offset, proto.UnmarshalOptions{}, snapshot.Indexes); err != nil {
			return nil, err
		}
	}
	if offset := manifest.TransactionOffset; offset != nil && manifest.Writer.GetLibrary() == library {
		head := new(pb.TransactionHead)
		if err := decodeSection(data, *offset, skipUnknown, head); err != nil {
			return nil, err
		}
		snapshot.Properties = head.Properties
	}
	return snapshot, nil
}

// sortFragments puts fragments in order of id, and checks that their rows can have addresses.
func sortFragments(fragments []*pb.Fragment) error {
	slices.SortFunc(fragments, func(a, b *pb.Fragment) int { return cmp.Compare(a.Id, b.Id) })
	for i, fragment := range fragments {
		switch deleted := fragment.DeletionFile.GetDeletedRows(); {
		case i > 0 && fragments[i-1].Id == fragment.Id:
			return errs.New(errs.Corrupt, "two fragments have the id %d", fragment.Id)
		case fragment.Id > math.MaxUint32 || fragment.PhysicalRows > math.MaxUint32:
			return errs.New(errs.Corrupt, "fragment %d with %d rows is out of range", fragment.Id, fragment.PhysicalRows)
		case fragment.PhysicalRows != 0 && deleted > fragment.PhysicalRows:
			return errs.New(errs.Corrupt, "fragment %d has %d rows, but %d deleted ones", fragment.Id, fragment.PhysicalRows, deleted)
		}
	}
	return nil
}

// encodeManifest lays out a manifest file, and sets every offset in the snapshot's manifest to match.
func encodeManifest(snapshot *Snapshot, transaction []byte) ([]byte, error) {
	manifest := snapshot.Manifest
	manifest.AuxDataOffset, manifest.IndexSectionOffset = 0, nil
	var indexes []byte
	var transactionOffset uint64
	if snapshot.Indexes != nil {
		var err error
		if indexes, err = proto.Marshal(snapshot.Indexes); err != nil {
			return nil, errs.New(errs.Internal, "cannot encode the index section: %w", err)
		}
		manifest.IndexSectionOffset, transactionOffset = new(uint64(0)), uint64(4+len(indexes))
	}
	manifest.TransactionOffset, manifest.OldTransactionOffset = &transactionOffset, &transactionOffset

	size := proto.Size(manifest)
	if max(size, len(transaction)) > math.MaxInt32 {
		return nil, errs.New(errs.Refused, "the new manifest would be larger than 2 GiB")
	}
	data := make([]byte, 0, 3*4+len(indexes)+len(transaction)+size+footerSize)
	if snapshot.Indexes != nil {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(indexes))), indexes...)
	}
	data = append(binary.LittleEndian.AppendUint32(data, uint32(len(transaction))), transaction...)
	manifestOffset := uint64(len(data))
	data, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(binary.LittleEndian.AppendUint32(data, uint32(size)), manifest)
	if err != nil {
		return nil, errs.New(errs.Internal, "cannot encode the manifest: %w", err)
	}
	return append(binary.LittleEndian.AppendUint64(data, manifestOffset), manifestTrailer...), nil
}
