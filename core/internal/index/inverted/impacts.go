package inverted

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// The constants of BM25.
const (
	saturation   float32 = 1.2
	lengthWeight float32 = 0.75
)

// blocksPerGroup is how many blocks share an impact entry of the second level.
const blocksPerGroup = 32

// impact is what a document's score for a token depends on.
type impact struct{ frequency, length uint32 }

// frontier finds, among some documents, those that no other beats in both frequency and shortness.
type frontier struct {
	// shortness has the complement of the shortest length at each low frequency, so that zero is none.
	shortness [32]uint32
	// used has a bit for each of those frequencies that occurs.
	used     uint32
	frequent []impact
	best     []impact
}

func (f *frontier) add(frequency, length uint32) {
	if frequency < uint32(len(f.shortness)) {
		f.shortness[frequency] = max(f.shortness[frequency], ^length)
		f.used |= 1 << frequency
	} else {
		f.frequent = append(f.frequent, impact{frequency, length})
	}
}

// take returns the frontier by rising frequency and length, and starts anew.
func (f *frontier) take() []impact {
	f.best = f.best[:0]
	if len(f.frequent) > 0 {
		slices.SortFunc(f.frequent, func(a, b impact) int {
			return cmp.Or(cmp.Compare(b.frequency, a.frequency), cmp.Compare(a.length, b.length))
		})
		for _, candidate := range f.frequent {
			f.keepIfShorter(candidate)
		}
		f.frequent = f.frequent[:0]
	}
	for f.used != 0 {
		frequency := uint32(bits.Len32(f.used) - 1)
		f.keepIfShorter(impact{frequency, ^f.shortness[frequency]})
		f.used, f.shortness[frequency] = f.used^1<<frequency, 0
	}
	slices.Reverse(f.best)
	return f.best
}

func (f *frontier) keepIfShorter(candidate impact) {
	if len(f.best) == 0 || candidate.length < f.best[len(f.best)-1].length {
		f.best = append(f.best, candidate)
	}
}

// bestWeight is the highest score among impacts, before the token's own scale.
func bestWeight(impacts []impact, averageLength float32) (best float32) {
	for _, i := range impacts {
		// The conversion keeps the product from being fused, so that every processor rounds alike.
		norm := float32(saturation * (1 - lengthWeight + lengthWeight*float32(i.length)/averageLength))
		best = max(best, float32(i.frequency)/(float32(i.frequency)+norm))
	}
	return best
}

// tokenScale turns the weights of a token that is in some of all documents into scores.
func tokenScale(some, all int) float32 {
	odds := (float32(all) - float32(some) + 0.5) / (float32(some) + 0.5)
	return float32(math.Log(float64(odds+1))) * (saturation + 1)
}

// roughLength rounds a length down to a byte: a float with three bits after its leading one.
func roughLength(length uint32) byte {
	shift := bits.Len32(length) - 4
	if shift < 0 {
		return byte(length)
	}
	return byte(length>>shift&7) | byte(shift+1)<<3
}

// appendImpacts encodes the entry of some documents: the last one's id, and their frontier in rough lengths.
func appendImpacts(dst []byte, lastDoc uint32, impacts []impact) []byte {
	// Of impacts with one rough length, the last has the highest frequency and stands for all. There are fewer than
	// 128 rough lengths in 16 bits, so their count is a varint of one byte.
	dst = append(binary.AppendUvarint(dst, uint64(lastDoc)), 0)
	countAt, frequency, length := len(dst)-1, uint32(0), byte(0)
	for i, next := range impacts {
		rough := roughLength(next.length)
		if i+1 < len(impacts) && roughLength(impacts[i+1].length) == rough {
			continue
		}
		if gap := uint64(next.frequency-frequency-1) << 1; rough == length+1 {
			dst = binary.AppendUvarint(dst, gap)
		} else {
			dst = append(binary.AppendUvarint(dst, gap|1), rough-length)
		}
		frequency, length = next.frequency, rough
		dst[countAt]++
	}
	return dst
}
