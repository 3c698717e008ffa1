package v21

import (
	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

func flatCoding(bits int) *pb.Coding {
	return &pb.Coding{Kind: &pb.Coding_Flat_{Flat: &pb.Coding_Flat{Bits: uint64(bits)}}}
}

func variableCoding(shape *batch.Shape) *pb.Coding {
	return &pb.Coding{Kind: &pb.Coding_Variable_{Variable: &pb.Coding_Variable{Offsets: flatCoding(8 * shape.OffsetBytes)}}}
}

func runCoding(bits int) *pb.Coding {
	return &pb.Coding{Kind: &pb.Coding_Rle_{Rle: &pb.Coding_Rle{Values: flatCoding(bits), Lengths: flatCoding(8)}}}
}

func generalCoding(inner *pb.Coding, scheme codec.Scheme, level int) *pb.Coding {
	compression := &pb.Coding_Compression{Scheme: pb.Coding_SCHEME_ZSTD}
	if scheme == codec.LZ4 {
		compression.Scheme = pb.Coding_SCHEME_LZ4
	}
	if level != 0 {
		compression.Level = new(int32(level))
	}
	return &pb.Coding{Kind: &pb.Coding_General_{General: &pb.Coding_General{Compression: compression, Inner: inner}}}
}

func schemeOf(compression *pb.Coding_Compression) (codec.Scheme, error) {
	switch compression.GetScheme() {
	case pb.Coding_SCHEME_LZ4:
		return codec.LZ4, nil
	case pb.Coding_SCHEME_ZSTD:
		return codec.Zstd, nil
	default:
		return 0, pages.Unsupported("the compression scheme %d", compression.GetScheme())
	}
}

// flatBits is the width of an uncompressed Flat coding, or zero for any other.
func flatBits(coding *pb.Coding) uint64 {
	if flat := coding.GetFlat(); flat.GetCompression() == nil {
		return flat.GetBits()
	}
	return 0
}

// scalarBits is the decoded width of a coding of fixed scalars, or zero.
func scalarBits(coding *pb.Coding) uint64 {
	if general := coding.GetGeneral(); general != nil {
		coding = general.Inner
	}
	switch kind := coding.GetKind().(type) {
	case *pb.Coding_InlineBitpacking_:
		if kind.InlineBitpacking.Compression == nil {
			return kind.InlineBitpacking.Bits
		}
	case *pb.Coding_OutOfLineBitpacking_:
		return kind.OutOfLineBitpacking.Bits
	case *pb.Coding_Rle_:
		if flatBits(kind.Rle.Lengths) == 8 {
			return flatBits(kind.Rle.Values)
		}
	case *pb.Coding_ByteStreamSplit_:
		return flatBits(kind.ByteStreamSplit.Inner)
	}
	return flatBits(coding)
}

// offsetBytesOf is the offset size of an uncompressed Variable coding, or zero for any other.
func offsetBytesOf(coding *pb.Coding) int {
	variable := coding.GetVariable()
	if bits := flatBits(variable.GetOffsets()); variable.GetCompression() == nil && (bits == 32 || bits == 64) {
		return int(bits / 8)
	}
	return 0
}

func packedBytes(width int) int { return codec.BlockValues / 8 * width }
