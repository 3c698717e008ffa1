package vector

import (
	"math"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// space is the distance between two of a partition's vectors, as stock Lance stores it with a link.
type space func(a, b uint32) float32

// spaceMaker returns what makes a space of a partition's codes, which are given row by row.
func (r *remapping) spaceMaker() (func(codes []byte) space, error) {
	width := r.codeLeaf.Width
	switch {
	case r.quantizer == "PQ":
		return r.productSpaceMaker()
	case r.quantizer == "SQ":
		return func(codes []byte) space { return r.scalarSpace(codes, width) }, nil
	case r.metric == "hamming":
		return func(codes []byte) space { return hammingSpace(codes, width) }, nil
	}
	name := strings.Split(r.codeLeaf.Field.LogicalType, ":")[1]
	element, ok := flatElements[name]
	if !ok {
		return nil, errs.New(errs.Unsupported, "an HNSW graph of %s vectors by the metric %s is not supported", name, r.metric)
	}
	return func(codes []byte) space {
		return floatSpace(toFloats(element, codes), width/elementBytes[element], r.metric)
	}, nil
}

var (
	flatElements = map[string]pb.Tensor_Element{"halffloat": pb.Tensor_FLOAT16, "float": pb.Tensor_FLOAT32, "double": pb.Tensor_FLOAT64}
	elementBytes = map[pb.Tensor_Element]int{
		pb.Tensor_BFLOAT16: 2, pb.Tensor_FLOAT16: 2, pb.Tensor_FLOAT32: 4, pb.Tensor_FLOAT64: 8, pb.Tensor_UINT8: 1,
	}
)

// toFloats converts numbers of a known element type. The result may share their memory.
func toFloats(element pb.Tensor_Element, data []byte) []float32 {
	switch element {
	case pb.Tensor_BFLOAT16:
		return convert(data, func(v uint16) float32 { return math.Float32frombits(uint32(v) << 16) })
	case pb.Tensor_FLOAT16:
		return convert(data, halfToFloat)
	case pb.Tensor_FLOAT64:
		return convert(data, func(v float64) float32 { return float32(v) })
	case pb.Tensor_UINT8:
		return convert(data, func(v uint8) float32 { return float32(v) })
	}
	return file.View[float32](data)
}

func halfToFloat(half uint16) float32 {
	if half&0x7c00 != 0 {
		return float16.FromBits(half).Float32()
	}
	// Arrow's conversion takes a subnormal number for a normal one.
	return math.Float32frombits(math.Float32bits(float32(half&0x3ff)/(1<<24)) | uint32(half>>15)<<31)
}

func convert[T file.Number](data []byte, toFloat func(T) float32) []float32 {
	numbers := file.View[T](data)
	floats := make([]float32, len(numbers))
	for i, number := range numbers {
		floats[i] = toFloat(number)
	}
	return floats
}

// tensorFloats returns a tensor's numbers, or nil if it is damaged.
func tensorFloats(t *pb.Tensor) []float32 {
	if size := elementBytes[t.GetElement()]; size == 0 || len(t.GetData())%size != 0 {
		return nil
	}
	return toFloats(t.GetElement(), t.GetData())
}

func row[T any](rows []T, i uint32, width int) []T { return rows[int(i)*width:][:width] }

func floatSpace(vectors []float32, dim int, metric string) space {
	switch metric {
	case "dot":
		return func(a, b uint32) float32 { return 1 - dot(row(vectors, a, dim), row(vectors, b, dim)) }
	case "cosine":
		scales := make([]float32, len(vectors)/dim)
		for i := range uint32(len(scales)) {
			scales[i] = float32(1 / math.Sqrt(float64(dot(row(vectors, i, dim), row(vectors, i, dim)))))
		}
		return func(a, b uint32) float32 {
			return 1 - dot(row(vectors, a, dim), row(vectors, b, dim))*scales[a]*scales[b]
		}
	}
	return func(a, b uint32) float32 { return squaredL2(row(vectors, a, dim), row(vectors, b, dim)) }
}

func hammingSpace(codes []byte, width int) space {
	return func(a, b uint32) float32 {
		differing, other := 0, row(codes, b, width)
		for i, code := range row(codes, a, width) {
			differing += bits.OnesCount8(code ^ other[i])
		}
		return float32(differing)
	}
}

// scalarSpace is for SQ codes, which spread the bounds over 255 steps. Cosine vectors were normalized first.
func (x *index) scalarSpace(codes []byte, dim int) space {
	low := x.storage.Bounds.Start
	step := (x.storage.Bounds.End - low) / 255
	if x.metric != "dot" {
		scale := float32(step * step)
		return func(a, b uint32) float32 {
			return scale * float32(squaredL2Bytes(row(codes, a, dim), row(codes, b, dim)))
		}
	}
	// A dot product is half of what the squared lengths exceed the squared distance by.
	lengths := make([]float64, len(codes)/dim)
	for i := range lengths {
		for _, code := range row(codes, uint32(i), dim) {
			value := low + step*float64(code)
			lengths[i] += value * value
		}
	}
	return func(a, b uint32) float32 {
		between := step * step * float64(squaredL2Bytes(row(codes, a, dim), row(codes, b, dim)))
		return float32(1 - (lengths[a]+lengths[b]-between)/2)
	}
}

// productSpaceMaker is for PQ codes, whose distance is a sum over a table of their centroids' distances.
func (r *remapping) productSpaceMaker() (func(codes []byte) space, error) {
	table, err := r.centroidDistances()
	if err != nil {
		return nil, err
	}
	width, base := r.codeLeaf.Width, float32(0)
	if r.metric == "dot" {
		base = 1
	}
	if r.storage.ProductBits == 4 {
		return func(codes []byte) space {
			return func(a, b uint32) float32 {
				sum, other := base, row(codes, b, width)
				for i, code := range row(codes, a, width) {
					sum += table[i<<9|int(code<<4|other[i]&15)] + table[i<<9|1<<8|int(code&0xf0|other[i]>>4)]
				}
				return sum
			}
		}, nil
	}
	return func(codes []byte) space {
		return func(a, b uint32) float32 {
			sum, other := base, row(codes, b, width)
			for i, code := range row(codes, a, width) {
				sum += table[i<<16|int(code)<<8|int(other[i])]
			}
			return sum
		}
	}, nil
}

// centroidDistances has, for each sub-vector, what each pair of its centroids adds to a distance.
func (r *remapping) centroidDistances() (table []float32, err error) {
	s, data := &r.storage, r.storage.Codebook
	if s.CodebookBuffer > 0 {
		if data, err = r.codes.GlobalBuffer(s.CodebookBuffer); err != nil {
			return nil, err
		}
	}
	var tensor pb.Tensor
	if err := proto.Unmarshal(data, &tensor); err != nil {
		return nil, corrupt(r.codes, "its codebook does not parse: %v", err)
	}
	codebook, parts := tensorFloats(&tensor), int(s.SubVectors)
	if (s.ProductBits != 4 && s.ProductBits != 8) || parts*int(s.ProductBits) != 8*r.codeLeaf.Width ||
		s.Dimension < parts || s.Dimension%parts != 0 || len(codebook)>>s.ProductBits != s.Dimension {
		return nil, corrupt(r.codes, "its codebook does not fit its codes")
	}
	centroids, dim := uint32(1)<<s.ProductBits, s.Dimension/parts
	table = make([]float32, 0, parts<<(2*s.ProductBits))
	for a := range uint32(parts) * centroids {
		for b, first := uint32(0), a/centroids*centroids; b < centroids; b++ {
			if r.metric == "dot" {
				table = append(table, -dot(row(codebook, a, dim), row(codebook, first+b, dim)))
			} else {
				table = append(table, squaredL2(row(codebook, a, dim), row(codebook, first+b, dim)))
			}
		}
	}
	return table, nil
}
