package vector

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// element is a type of number. logical is Lance's name for it, and dtype NumPy's.
type element struct {
	tag            pb.Tensor_Element
	logical, dtype string
	bytes          int
}

var (
	bfloat16s = &element{pb.Tensor_BFLOAT16, "", "bfloat16", 2}
	float16s  = &element{pb.Tensor_FLOAT16, "halffloat", "float16", 2}
	float32s  = &element{pb.Tensor_FLOAT32, "float", "float32", 4}
	float64s  = &element{pb.Tensor_FLOAT64, "double", "float64", 8}
	uint8s    = &element{pb.Tensor_UINT8, "uint8", "uint8", 1}
)

// findElement returns nil if none matches.
func findElement(matches func(*element) bool) *element {
	for _, e := range []*element{bfloat16s, float16s, float32s, float64s, uint8s} {
		if matches(e) {
			return e
		}
	}
	return nil
}

// widen converts numbers into dst. A double that is finite stays so.
func (e *element) widen(dst []float32, data []byte) {
	switch e {
	case float32s:
		copy(buf.Bytes(dst), data)
	case float16s:
		kernel.WidenHalves(dst, buf.View[uint16](data))
	case float64s:
		for i, value := range buf.View[float64](data) {
			if dst[i] = float32(value); math.Abs(value) > math.MaxFloat32 && !math.IsInf(value, 0) {
				dst[i] = float32(math.Copysign(math.MaxFloat32, value))
			}
		}
	case bfloat16s:
		for i, value := range buf.View[uint16](data) {
			dst[i] = math.Float32frombits(uint32(value) << 16)
		}
	default:
		for i, value := range data {
			dst[i] = float32(value)
		}
	}
}

// floats converts numbers. The result may share their memory.
func (e *element) floats(data []byte) []float32 {
	if e == float32s {
		return buf.View[float32](data)
	}
	floats := make([]float32, len(data)/e.bytes)
	e.widen(floats, data)
	return floats
}

// narrow converts floats into dst, which has the elements of a column.
func (e *element) narrow(dst []byte, floats []float32) {
	switch e {
	case float32s:
		copy(dst, buf.Bytes(floats))
	case float16s:
		for i, halves := 0, buf.View[uint16](dst); i < len(floats); i++ {
			halves[i] = nearestHalf(floats[i])
		}
	case float64s:
		for i, doubles := 0, buf.View[float64](dst); i < len(floats); i++ {
			doubles[i] = float64(floats[i])
		}
	default:
		for i, value := range floats {
			dst[i] = byte(min(max(value, 0), 255))
		}
	}
}

// nearestHalf rounds a finite number to a finite float16, ties to even.
func nearestHalf(value float32) uint16 {
	sign, magnitude := uint16(math.Float32bits(value)>>16)&0x8000, min(max(value, -value), 65504)
	if magnitude < 0x1p-14 {
		return sign | uint16(math.RoundToEven(float64(magnitude)*0x1p24))
	}
	bits := math.Float32bits(magnitude) - 112<<23
	return sign | uint16((bits+0xfff+bits>>13&1)>>13)
}

// array is a parameter that has numbers in up to three dimensions.
type array struct {
	*element
	shape []int
	data  []byte
}

func arrayOf(e *element, floats []float32, shape ...int) *array {
	a := &array{e, shape, make([]byte, len(floats)*e.bytes)}
	e.narrow(a.data, floats)
	return a
}

// arrayIn returns a tensor's numbers without their shape, or nil if it is damaged.
func arrayIn(t *pb.Tensor) *array {
	e := findElement(func(e *element) bool { return e.tag == t.GetElement() })
	if e == nil || len(t.GetData()) == 0 || len(t.Data)%e.bytes != 0 {
		return nil
	}
	return &array{e, []int{len(t.Data) / e.bytes}, t.Data}
}

func (a *array) size() int { return len(a.data) / a.bytes }

// values is empty for a nil array.
func (a *array) values() []float32 {
	if a == nil {
		return nil
	}
	return a.floats(a.data)
}

func (a *array) as(e *element) *array {
	if a.element == e {
		return a
	}
	return arrayOf(e, a.values(), a.shape...)
}

func (a *array) tensor(width int) *pb.Tensor {
	return &pb.Tensor{Element: a.tag, Shape: []uint32{uint32(a.size() / width), uint32(width)}, Data: a.data}
}

// packedArray is the compact JSON form of an array.
type packedArray struct {
	Type  string `json:"dtype"`
	Shape []int  `json:"shape"`
	Data  []byte `json:"data"`
}

// MarshalJSON writes the compact form.
func (a *array) MarshalJSON() ([]byte, error) {
	return json.Marshal(packedArray{a.dtype, a.shape, a.data})
}

// UnmarshalJSON reads the compact form, or nested lists.
func (a *array) UnmarshalJSON(text []byte) (err error) {
	if text[0] != '{' {
		a.element = float64s
		a.shape, err = a.appendLists(text, 3)
		return err
	}
	var packed packedArray
	if err := json.Unmarshal(text, &packed); err != nil {
		return err
	}
	a.shape, a.data = packed.Shape, packed.Data
	if a.element = findElement(func(e *element) bool { return e.dtype == packed.Type }); a.element == nil {
		return fmt.Errorf("the dtype %q is unknown", packed.Type)
	}
	size := float64(a.bytes)
	for _, length := range a.shape {
		size *= float64(max(length, 0))
	}
	if size != float64(len(a.data)) || len(a.shape) == 0 {
		return fmt.Errorf("%d bytes are not %s of the shape %v", len(a.data), a.dtype, a.shape)
	}
	return nil
}

func (a *array) appendLists(text []byte, depth int) (shape []int, _ error) {
	uneven := errors.New("it must be lists of numbers, of equal lengths and at most three deep")
	if depth == 0 {
		return nil, uneven
	}
	if bytes.Count(text, []byte("[")) == 1 {
		var numbers []float64
		if json.Unmarshal(text, &numbers) != nil || bytes.Contains(text, []byte("null")) {
			return nil, uneven
		}
		a.data = append(a.data, buf.Bytes(numbers)...)
		return []int{len(numbers)}, nil
	}
	var lists []json.RawMessage
	if json.Unmarshal(text, &lists) != nil || len(lists) == 0 {
		return nil, uneven
	}
	for i, list := range lists {
		inner, err := a.appendLists(list, depth-1)
		if err != nil || (i > 0 && !slices.Equal(inner, shape)) {
			return nil, uneven
		}
		shape = inner
	}
	return append([]int{len(lists)}, shape...), nil
}
