package inverted

import (
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

func describeParameters() []segment.Parameter {
	return append([]segment.Parameter{
		{Name: "with_position", Kind: segment.BoolValue, Default: "false", Help: "Store positions, which phrase queries need."},
		{Name: "base_tokenizer", Kind: segment.StringValue, Default: `"simple"`,
			Help: "How text is cut into words. The choices are " + inWords(builtTokenizers()) + "."},
		{Name: "language", Kind: segment.StringValue, Default: `"English"`,
			Help: "The language of stemming and of the built-in stop words. The choices are " + inWords(analysis.Languages()) + "."},
		{Name: "max_token_length", Kind: segment.IntegerValue, Default: "40", Help: "Drop a word of this many bytes or more. Null means no limit."},
		{Name: "lower_case", Kind: segment.BoolValue, Default: "true", Help: "Lower-case each character."},
		{Name: "stem", Kind: segment.BoolValue, Help: "Reduce each word to its stem. Default: true, but false for n-grams and code."},
		{Name: "remove_stop_words", Kind: segment.BoolValue, Help: "Drop stop words. Default: true, but false for n-grams and code."},
		{Name: "custom_stop_words", Kind: segment.StringListValue, Help: "The stop words. Default: those of the language."},
		{Name: "ascii_folding", Kind: segment.BoolValue, Default: "true", Help: "Turn accented letters into ASCII."},
		{Name: "min_ngram_length", Kind: segment.IntegerValue, Aliases: []string{"ngram_min_length"}, Default: "3", Help: "Characters of the shortest n-gram."},
		{Name: "max_ngram_length", Kind: segment.IntegerValue, Aliases: []string{"ngram_max_length"}, Default: "3", Help: "Characters of the longest n-gram."},
		{Name: "prefix_only", Kind: segment.BoolValue, Default: "false", Help: "Take only the n-grams at the start of the text."},
		{Name: "document_granularity", Kind: segment.StringValue, Default: `"row"`, Help: "What a document is: row or list_element."},
		{Name: "block_size", Kind: segment.IntegerValue, Default: "128", Help: "Documents in a block of postings: 128 or 256."},
		{Name: "format_version", Kind: segment.IntegerValue, Help: "1, 2 or 3. Default: what the table's oldest reader writes."},
		{Name: "lance_tokenizer", Kind: segment.StringValue, Help: "text or json. It must suit the column, which is the default."},
		{Name: "analyzer", Kind: segment.StringValue, Help: "text or code, which stands for that base_tokenizer."},
		{Name: "split_identifiers", Kind: segment.BoolValue, Default: "false", Help: "In code, cut identifiers at underscores and changes of case."},
		{Name: "split_on_numerics", Kind: segment.BoolValue, Help: "Cut them around digits too. Default: true for code."},
		{Name: "preserve_original", Kind: segment.BoolValue, Help: "Keep the whole identifier beside its parts. Default: true for code."},
		{Name: "index_operators", Kind: segment.BoolValue, Default: "false", Help: "In code, take operators such as :: and != for words."},
	}, segment.IgnoredParameters("memory_limit", "num_workers", "skip_merge")...)
}
