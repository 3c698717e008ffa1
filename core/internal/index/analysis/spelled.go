package analysis

// Speller is an Analyzer that gives the tokens themselves.
type Speller struct {
	// analyzer numbers the tokens by their place in ends.
	analyzer *Analyzer
	text     []byte
	ends     []int
	maxText  int
	found    []uint32
}

// NewSpeller is like New.
func NewSpeller(options Options, cacheBytes int) *Speller {
	s := &Speller{ends: []int{0}, maxText: cacheBytes / 2}
	s.analyzer = New(options, cacheBytes, func(token []byte) uint32 {
		s.text = append(s.text, token...)
		s.ends = append(s.ends, len(s.text))
		return uint32(len(s.ends) - 1)
	})
	return s
}

// Each passes on the tokens of a text.
func (s *Speller) Each(text []byte, use func(token []byte)) error {
	if len(s.text)+8*len(s.ends) > s.maxText {
		s.analyzer.Forget()
		s.text, s.ends = s.text[:0], s.ends[:1]
	}
	s.analyzer.Positions = s.analyzer.Positions[:0]
	s.found = s.analyzer.Append(s.found[:0], text)
	for _, number := range s.found {
		if number != Dropped {
			use(s.text[s.ends[number-1]:s.ends[number]])
		}
	}
	return s.analyzer.Err
}
