package work

import (
	"cmp"
	"slices"
	"sync"
)

// Turn is some work that waits for a place in Lanes.
type Turn struct {
	// Need orders the turns that are added together, the greatest first.
	Need    float64
	IsLarge bool
	// Run is told what share of the time that is left would be fair, given those that wait behind it. It must not panic.
	Run func(share float64)
}

// Lanes runs a few large turns and many small ones at once, so that neither kind holds up the other.
// No turn overtakes one of its kind that was added earlier.
type Lanes struct {
	mutex        sync.Mutex
	small, large lane
	running      sync.WaitGroup
}

type lane struct {
	places, taken int
	waiting       []Turn
}

// NewLanes takes how many turns of each kind may run. With no place for small ones, they count as large.
func NewLanes(small, large int) *Lanes {
	return &Lanes{small: lane{places: small}, large: lane{places: large}}
}

// Add queues some turns, and starts those for which there is room.
func (l *Lanes) Add(turns []Turn) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, turn := range slices.SortedStableFunc(slices.Values(turns), func(a, b Turn) int { return cmp.Compare(b.Need, a.Need) }) {
		own := &l.small
		if turn.IsLarge || own.places == 0 {
			own = &l.large
		}
		own.waiting = append(own.waiting, turn)
	}
	for _, each := range []*lane{&l.large, &l.small} {
		for range min(len(each.waiting), each.places-each.taken) {
			each.taken++
			l.running.Go(func() { l.serve(each) })
		}
	}
}

func (l *Lanes) serve(own *lane) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for len(own.waiting) > 0 {
		turn, share := own.waiting[0], min(1, float64(own.places)/float64(len(own.waiting)))
		own.waiting[0], own.waiting = Turn{}, own.waiting[1:]
		l.mutex.Unlock()
		turn.Run(share)
		l.mutex.Lock()
	}
	own.taken--
}

// Wait returns once all turns have ended. None may be added meanwhile.
func (l *Lanes) Wait() { l.running.Wait() }
