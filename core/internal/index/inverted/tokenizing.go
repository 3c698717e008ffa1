package inverted

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/jieba"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/stem"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

func builtTokenizers() []string {
	return slices.DeleteFunc(analysis.Tokenizers.Names(), func(name string) bool { return name == analysis.Lindera.Name })
}

// stopWords is nil if they are removed, and a release has none for the language.
func (p *parameters) stopWords(reader release.Version) []string {
	switch {
	case !p.RemoveStopWords:
		return []string{}
	case p.CustomStopWords != nil:
		return p.CustomStopWords
	}
	return analysis.StopWords(p.tokenizer(), p.Language, reader)
}

// analysis leaves out the dictionary.
func (p *parameters) analysis(reader release.Version) analysis.Options {
	options := analysis.Options{
		Release: reader, Language: p.Language,
		Tokenizer: p.tokenizer(), MinGram: int(p.MinGram), MaxGram: int(p.MaxGram), PrefixOnly: p.PrefixOnly,
		SplitIdentifiers: p.SplitIdentifiers, SplitOnNumerics: p.SplitOnNumerics, PreserveOriginal: p.PreserveOriginal, IndexOperators: p.IndexOperators,
		DropFrom: math.MaxInt, LowerCase: p.LowerCase, Stem: p.Stem, Fold: p.ASCIIFolding, StopWords: map[string]bool{},
	}
	if p.MaxTokenLength != nil {
		options.DropFrom = int(*p.MaxTokenLength)
	}
	for _, word := range p.stopWords(reader) {
		options.StopWords[word] = true
	}
	return options
}

// prepareToTokenize is for a build that reads rows. One that only merges needs no dictionary.
func (b *builder) prepareToTokenize() error {
	b.tokens = b.analysis(b.Readers.Oldest)
	b.warnOfOtherTokens()
	switch b.tokens.Tokenizer {
	case analysis.Lindera:
		return errs.New(errs.Unsupported, "the base_tokenizer %q is not supported: only stock Lance can read its dictionary", b.Tokenizer)
	case analysis.Jieba:
		folder, err := jieba.Folder(b.Tokenizer, b.Getenv)
		if err == nil {
			b.tokens.Dictionary, err = jieba.Load(folder)
		}
		if err != nil {
			return errs.New(errs.Invalid, "the model of the base_tokenizer %q, under %s, cannot be read: %w", b.Tokenizer, jieba.HomeVariable, err)
		}
	}
	return nil
}

// warnOfOtherTokens is for a table whose readers tokenise their queries differently. No index can suit them all.
func (b *builder) warnOfOtherTokens() {
	oldest, newest := b.Readers.Oldest, b.Readers.Newest
	if b.Stem && !stem.Algorithms[b.Language].IsSame(oldest, newest) || !slices.Equal(b.stopWords(oldest), b.stopWords(newest)) {
		b.Warn(fmt.Sprintf("new rows get the tokens of Lance %s, so Lance %s will miss some of their words; if no Lance that old uses the "+
			"table, set its config key lancecompact.oldest_reader and build the index again", oldest, newest))
	}
}

func mayRefuseRows(ctx context.Context, s *segment.Segment) (bool, error) {
	p, err := parsedParameters(ctx, s)
	return err == nil && p.tokenizer().NeedsDictionary(), err
}
