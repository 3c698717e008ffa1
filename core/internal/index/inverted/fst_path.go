package inverted

// fstPath takes tokens in order. It holds the nodes along the latest, which later ones may still add to.
type fstPath struct {
	to          *fstWriter
	latest      []byte
	nodes       []openNode
	transitions []transition
}

type openNode struct {
	// first is where the node's transitions start. They have whole ids as outputs.
	first int
	end   ending
}

func (p *fstPath) add(token []byte, id uint32) {
	shared := 0
	for shared < len(p.latest) && shared < len(token) && p.latest[shared] == token[shared] {
		shared++
	}
	p.closeBeyond(shared)
	for range token[shared:] {
		p.nodes = append(p.nodes, openNode{first: len(p.transitions)})
	}
	p.latest, p.nodes[len(token)].end = token, ending{final: true, output: uint64(id)}
}

func (p *fstPath) closeBeyond(depth int) {
	for at := len(p.nodes) - 1; at > depth; at-- {
		node := p.nodes[at]
		target, lowest := p.to.addLowered(p.transitions[node.first:], node.end, false)
		p.transitions = append(p.transitions[:node.first], transition{p.latest[at-1], lowest, target})
	}
	p.nodes = p.nodes[:depth+1]
}

func (p *fstPath) finish(tokens int) []byte {
	p.closeBeyond(0)
	root, _ := p.to.addLowered(p.transitions, p.nodes[0].end, true)
	return p.to.finish(uint64(tokens), root)
}
