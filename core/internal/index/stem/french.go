package stem

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lancecompact/lancecompact/core/internal/release"
)

const frenchVowels = "aeiouyâàëéêèïîôûù"

// shorten removes an ending that lies in the second region, and otherwise writes it another way.
func shorten(otherwise string) action {
	return func(w *word) bool { return inR2("")(w) || w.replace(otherwise) }
}

func shortenEux(w *word) bool { return inR2("")(w) || inR1("eux")(w) }

// andThen applies whenever its first action does.
func andThen(first, second action) action {
	return func(w *word) bool {
		applies := first(w)
		if applies {
			second(w)
		}
		return applies
	}
}

// goOn changes a word, but leaves it to the steps for verbs too.
func goOn(change action) action {
	return func(w *word) bool {
		change(w)
		return false
	}
}

func inRV(ending string) action {
	return func(w *word) bool { return w.start >= w.rv && w.replace(ending) }
}

func taking(groups ...[]choice) action {
	s := newStep(groups...)
	return func(w *word) bool { return w.take(s, 0) }
}

func shortenIc(w *word) bool { return w.ends("ic", 0) && shorten("iqU")(w) }

var (
	frenchUnmarked = strings.NewReplacer("I", "i", "U", "u", "Y", "y", "He", "ë", "Hi", "ï", "H", "")

	frenchStandard = newStep(
		on("ance iqUe isme able iste eux ances iqUes ismes ables istes", inR2("")),
		on("atrice ateur ation atrices ateurs ations", andThen(inR2(""), shortenIc)),
		on("logie logies", inR2("log")), on("usion ution usions utions", inR2("u")), on("ence ences", inR2("ent")),
		on("ement ements", andThen(inRV(""), taking(
			on("iv", func(w *word) bool { return inR2("")(w) && w.drop("at", w.r2) }),
			on("eus", shortenEux), on("abl iqU", inR2("")), on("ièr Ièr", inRV("i"))))),
		on("ité ités", andThen(inR2(""), taking(on("abil", shorten("abl")), on("ic", shorten("iqU")), on("iv", inR2(""))))),
		on("if ive ifs ives", andThen(inR2(""), func(w *word) bool { return w.drop("at", w.r2) && shortenIc(w) })),
		on("eaux", become("eau")), on("aux", inR1("al")),
		on("oux", func(w *word) bool { return w.stem().oneOf("bhjlnp") != nil && w.replace("ou") }),
		on("euse euses", shortenEux),
		on("issement issements", func(w *word) bool { return w.stem().noneOf(frenchVowels) != nil && inR1("")(w) }),
		on("amment", goOn(inRV("ant"))), on("emment", goOn(inRV("ent"))),
		on("ment ments", goOn(func(w *word) bool { return w.stem().oneOf(frenchVowels).in(w.rv) && w.remove() })))
	frenchVerbsInI = newStep(on(`îmes ît îtes i ie ies ir ira irai iraIent irais irait iras irent irez iriez irions irons iront is
		issaIent issais issait issant issante issantes issants isse issent isses issez issiez issions issons it`,
		func(w *word) bool { return w.stem().noneOf(frenchVowels+"H").in(w.rv) && w.remove() }))
	frenchVerbs = newStep(
		on("ions", inR2("")),
		on("é ée ées és èrent er era erai eraIent erais erait eras erez eriez erions erons eront ez iez eais", remove),
		on("âmes ât âtes a ai aIent ait ant ante antes ants as asse assent asses assiez assions",
			andThen(remove, func(w *word) bool { return w.drop("e", w.rv) })),
		on("ais aise aises", func(w *word) bool {
			return !w.stem().ending("al").letter().isAll() && w.stem().anyEnding("auv", "épl") == nil && w.remove()
		}))
	frenchResidues = newStep(
		on("ion", func(w *word) bool { return w.stem().oneOf("st").in(w.rv) && inR2("")(w) }),
		on("ier ière Ier Ière", become("i")), on("e", remove))
)

func stemFrench(w *word) {
	w.dropFrenchElision()
	w.markFrenchLetters()
	w.markFrenchRegions()
	if w.take(frenchStandard, 0) || w.take(frenchVerbsInI, w.rv) || w.take(frenchVerbs, w.rv) {
		_ = w.keep(w.whole().ending("Y"), "i") || w.keep(w.whole().ending("ç"), "c")
	} else {
		if rest := w.whole().ending("s"); rest.ending("Hi") != nil || rest.noneOf("aiouès") != nil {
			w.keep(rest, "")
		}
		w.take(frenchResidues, w.rv)
	}
	if w.whole().anyEnding("enn", "onn", "ett", "ell", "eill") != nil {
		dropLastLetter(w)
	}
	if at := bytes.LastIndexAny(w.text, frenchVowels); at >= 0 && w.isVowelAt(at, "éè") && at+len("é") < len(w.text) {
		w.text = slices.Replace(w.text, at, at+len("é"), 'e')
	}
	w.translate(frenchUnmarked)
}

func (w *word) dropFrenchElision() {
	article, rest, _ := bytes.Cut(w.text, []byte("'"))
	isElided := before(article).oneOf("cdjlmnst").isAll() || string(article) == "qu" || string(article) == "z" && w.release >= release.V15
	if isElided && len(rest) > 0 {
		w.text = append(w.text[:0], rest...)
	}
}

// markFrenchLetters gives capitals to the vowels that serve as consonants, and writes a diaeresis as an H in front.
func (w *word) markFrenchLetters() {
	for at := 0; at < len(w.text); {
		letter, size := utf8.DecodeRune(w.text[at:])
		next, isVowel := at+size, strings.ContainsRune(frenchVowels, letter)
		switch {
		case isVowel && (w.isVowelAt(next, "y") || w.isVowelAt(next, "ui") && w.isVowelAt(next+1, frenchVowels)),
			letter == 'q' && w.isVowelAt(next, "u"):
			w.text[next] -= 'a' - 'A'
		case letter == 'ë':
			copy(w.text[at:], "He")
		case letter == 'ï':
			copy(w.text[at:], "Hi")
		case letter == 'y' && w.isVowelAt(next, frenchVowels):
			w.text[at] = 'Y'
		default:
			at = next
		}
	}
}

func (w *word) markFrenchRegions() {
	w.markRegions(frenchVowels)
	second := afterLetters(w.text, 1)
	if w.isVowelAt(0, frenchVowels) && w.isVowelAt(second, frenchVowels) || w.hasPrefix("par", "col", "tap") ||
		w.hasPrefix("ni") && w.isVowelAt(2, frenchVowels) {
		w.rv = afterLetters(w.text, 3)
	} else {
		w.rv = w.past(second, frenchVowels, true)
	}
}
