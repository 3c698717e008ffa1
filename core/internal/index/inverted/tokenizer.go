package inverted

import (
	"cmp"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// Tokenizer is the way in which an INVERTED index cuts text, for another type to use.
type Tokenizer struct{ parameters *parameters }

// ParseTokenizer takes the parameters of an INVERTED index. It refuses those that its details would not record.
func ParseTokenizer(text []byte) (Tokenizer, error) {
	p, err := parseParameters(text)
	if err == nil && (p.CustomStopWords != nil || p.Documents != "" || p.tokenizer() == analysis.Jieba || p.tokenizer() == analysis.Lindera) {
		err = errs.New(errs.Invalid, "its tokenizer can have no custom_stop_words, lance_tokenizer or model, since the index could not record them")
	}
	return Tokenizer{p}, err
}

// Options are those of a release.
func (t Tokenizer) Options(reader release.Version) analysis.Options {
	return t.parameters.analysis(reader)
}

// Details are those of an INVERTED index.
func (t Tokenizer) Details() ([]byte, error) {
	p := *t.parameters
	p.Format = cmp.Or(p.Format, defaultFormat(release.Newest))
	written, err := p.written()
	return written.Details, err
}
