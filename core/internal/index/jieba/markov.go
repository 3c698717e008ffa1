package jieba

import (
	"math"
	"slices"
	"sync"
	_ "unsafe" // for go:linkname

	"github.com/go-ego/gse/hmm"
)

// state is a character's place in its word.
type state uint8

const (
	first state = iota
	last
	middle
	single
	stateCount
)

const (
	firstModelled, lastModelled = 0x4e00, 0x9fd5
	impossible                  = -3.14e100
)

func isModelled(code rune) bool { return code >= firstModelled && code <= lastModelled }

// The library has Jieba's probabilities, but no call that gives them.
var (
	//go:linkname emissions github.com/go-ego/gse/hmm.probEmit
	emissions map[byte]map[rune]float64
	//go:linkname transitions github.com/go-ego/gse/hmm.probTrans
	transitions map[byte]map[byte]float64
)

// markovModel has logarithms of probabilities.
type markovModel struct {
	emit       [lastModelled - firstModelled + 1][stateCount]float64
	transition [stateCount][stateCount]float64
}

var (
	initial = [stateCount]float64{first: -0.26268660809250016, last: impossible, middle: impossible, single: -1.4652633398537678}
	// predecessors has second the one that wins a tie.
	predecessors = [stateCount][2]state{first: {last, single}, last: {first, middle}, middle: {first, middle}, single: {last, single}}
)

var loadModel = sync.OnceValue(func() *markovModel {
	const letters = "BEMS"
	hmm.LoadModel()
	m := new(markovModel)
	for s, letter := range []byte(letters) {
		for i := range m.emit {
			m.emit[i][s] = impossible
			if score, isKnown := emissions[letter][rune(firstModelled+i)]; isKnown {
				// Stock Lance's copy has six decimals.
				m.emit[i][s] = math.Round(score*1e6) / 1e6
			}
		}
		for next := range letters {
			m.transition[s][next] = transitions[letter][letters[next]]
		}
	}
	return m
})

// cutByModel finds the likeliest states with Viterbi's algorithm.
func (c *Cutter) cutByModel(from, to int) {
	if to-from == 1 {
		c.emit(from, to)
		return
	}
	c.states = slices.Grow(c.states[:0], to-from)[:to-from]
	scores := c.model.emit[c.codes[from]-firstModelled]
	for s := range scores {
		scores[s] += initial[s]
	}
	for i := 1; i < to-from; i++ {
		before, emit := scores, &c.model.emit[c.codes[from+i]-firstModelled]
		for s, pair := range predecessors {
			one, other := before[pair[0]]+c.model.transition[pair[0]][s]+emit[s], before[pair[1]]+c.model.transition[pair[1]][s]+emit[s]
			if scores[s], c.states[i][s] = other, pair[1]; one > other {
				scores[s], c.states[i][s] = one, pair[0]
			}
		}
	}
	now := single
	if scores[last] > scores[single] {
		now = last
	}
	// Going back, each character's own state takes the place of its first predecessor.
	for i := to - from - 1; i >= 0; i-- {
		now, c.states[i][0] = c.states[i][now], now
	}
	start := from
	for i, each := range c.states {
		if at := from + i; each[0] == first || each[0] == single {
			start = at
		}
		if each[0] == last || each[0] == single {
			c.emit(start, from+i+1)
		}
	}
}
