// Package rowset reads and writes sets of 64-bit row addresses or ids, in the two stored forms of Roaring tree maps.
// It works on the stored containers, so a set is never built in memory.
package rowset

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Format is a way to store a set of row addresses or ids: a Roaring bitmap for each value of the top 32 bits.
type Format uint8

const (
	// Treemap is Lance's own: a 32-bit count of bitmaps, and each led by its top bits and its size.
	Treemap Format = iota
	// Roaring64 is Roaring's portable form: a 64-bit count of bitmaps, and each led by its top bits.
	Roaring64
)

const (
	cookieWithoutRuns = 12346
	cookieWithRuns    = 12347
	// A bitmap with runs lists its containers' positions only if it has this many.
	minListedContainers = 4
	maxArrayCount       = 4096
	bitsetBytes         = 8192
)

// container is the members of a set that share all but their low 16 bits, as Roaring stores them.
type container struct {
	high   uint64
	count  int
	isRuns bool
	data   []byte
}

func damagedSet(why string) error { return errs.New(errs.Corrupt, "corrupt set of rows: %s", why) }

// setBytes is the unread part of a set. After a read past its end it is short, and gives nothing more.
type setBytes struct {
	rest  []byte
	short bool
}

func (s *setBytes) take(n int) (taken []byte) {
	if s.short = s.short || n > len(s.rest); !s.short {
		taken, s.rest = s.rest[:n], s.rest[n:]
	}
	return taken
}

func (s *setBytes) word() uint32 {
	if taken := s.take(4); !s.short {
		return binary.LittleEndian.Uint32(taken)
	}
	return 0
}

// Reader decodes stored sets. The zero value is ready.
type Reader struct{ members []uint64 }

// Each passes a set's members to use, rising and some at a time. use may change them, but not keep them.
func (r *Reader) Each(format Format, set []byte, use func(members []uint64) error) error {
	return format.containers(set, func(c container) (err error) {
		if r.members, err = c.decode(r.members); err != nil {
			return err
		}
		return use(r.members)
	})
}

// containers checks a set's outline and passes on its containers, whose contents decode checks.
func (f Format) containers(set []byte, use func(container) error) error {
	in := setBytes{rest: set}
	count, next := uint64(in.word()), uint64(0)
	if f == Roaring64 {
		count |= uint64(in.word()) << 32
	}
	for ; count > 0 && !in.short; count-- {
		top, size := uint64(in.word()), 0
		if f == Treemap {
			size = int(in.word())
		}
		before := len(in.rest)
		switch {
		case in.short:
			continue
		case top < next:
			return damagedSet("its fragments are out of order")
		case f == Treemap && size == 0:
			return damagedSet("it names a whole fragment in place of its rows")
		}
		if err := in.bitmap(top, use); err != nil {
			return err
		}
		if next = top + 1; f == Treemap && before-len(in.rest) != size {
			return damagedSet("a bitmap is not of its stated size")
		}
	}
	if in.short || len(in.rest) > 0 {
		return damagedSet("its length does not match its contents")
	}
	return nil
}

func (s *setBytes) bitmap(top uint64, use func(container) error) error {
	var count int
	var runFlags []byte
	switch cookie := s.word(); {
	case cookie == cookieWithoutRuns:
		count = int(s.word())
	case uint16(cookie) == cookieWithRuns:
		count = int(cookie>>16) + 1
		runFlags = s.take((count + 7) / 8)
	default:
		return damagedSet("it holds something other than a Roaring bitmap")
	}
	headers, next := s.take(4*count), uint64(0)
	if runFlags == nil || count >= minListedContainers {
		s.take(4 * count)
	}
	for i := 0; i < count && !s.short; i++ {
		header := binary.LittleEndian.Uint32(headers[4*i:])
		c := container{high: top<<16 | uint64(uint16(header)), count: int(header>>16) + 1}
		c.isRuns = runFlags != nil && runFlags[i/8]>>(i%8)&1 != 0
		size := plainContainerBytes(c.count)
		if c.isRuns && len(s.rest) >= 2 {
			size = 2 + 4*int(binary.LittleEndian.Uint16(s.rest))
		}
		if c.data = s.take(size); s.short {
			break
		}
		if c.high < next {
			return damagedSet("its containers are out of order")
		}
		next = c.high + 1
		if err := use(c); err != nil {
			return err
		}
	}
	return nil
}

func plainContainerBytes(count int) int { return min(2*count, bitsetBytes) }

// decode returns a container's members, in the memory of scratch.
func (c *container) decode(scratch []uint64) ([]uint64, error) {
	members := slices.Grow(scratch[:0], c.count)[:c.count]
	decode := decodeArray
	if c.isRuns {
		decode = decodeRuns
	} else if c.count > maxArrayCount {
		decode = decodeBitset
	}
	if !decode(members, c.high<<16, c.data) {
		return nil, damagedSet("a container's rows are out of order or miscounted")
	}
	return members, nil
}

func decodeArray(members []uint64, base uint64, data []byte) bool {
	last := -1
	for i := range members {
		low := int(binary.LittleEndian.Uint16(data[2*i:]))
		if low <= last {
			return false
		}
		members[i], last = base|uint64(low), low
	}
	return true
}

func decodeBitset(members []uint64, base uint64, data []byte) bool {
	n := 0
	for ; len(data) >= 8; data, base = data[8:], base+64 {
		for word := binary.LittleEndian.Uint64(data); word != 0; word &= word - 1 {
			if n >= len(members) {
				return false
			}
			members[n] = base | uint64(bits.TrailingZeros64(word))
			n++
		}
	}
	return n == len(members)
}

func decodeRuns(members []uint64, base uint64, data []byte) bool {
	end := 0
	for data = data[2:]; len(data) >= 4; data = data[4:] {
		start, length := int(binary.LittleEndian.Uint16(data)), int(binary.LittleEndian.Uint16(data[2:]))+1
		if start < end || start+length > 1<<16 || length > len(members) {
			return false
		}
		for i := range members[:length] {
			members[i] = base | uint64(start+i)
		}
		members, end = members[length:], start+length
	}
	return len(members) == 0
}
