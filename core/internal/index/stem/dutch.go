package stem

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// The stemmer is that of Kraaij and Pohlmann.
const (
	dutchE, dutchAIOU = "eëéèê", "aäáàâiïíìîoöóòôuüúùû"
	dutchAEIOU        = dutchE + dutchAIOU
	dutchVowels       = dutchAEIOU + "y"
)

func (b before) endsInVowel() bool     { return b.oneOf(dutchVowels) != nil || b.ending("ij") != nil }
func (b before) endsInConsonant() bool { return b.noneOf(dutchVowels) != nil && b.ending("ij") == nil }

// keepClosed cuts the word down to a part that reaches the first region and ends in a consonant.
func (w *word) keepClosed(part before, ending string) bool {
	return part.in(w.r1) && part.endsInConsonant() && w.keep(part, ending)
}

func afterConsonant(ending string) action {
	return func(w *word) bool { return w.keepClosed(w.stem(), ending) }
}

func afterVowel(ending string) action {
	return func(w *word) bool { return w.stem().endsInVowel() && inR1(ending)(w) }
}

func lengthening(first action) action { return andThen(first, lengthenVowel) }

// lengthenVowel doubles the vowel of a last syllable that has become closed.
func lengthenVowel(w *word) bool {
	open := w.whole().noneOf(dutchVowels + "wx")
	switch {
	case open.ending("eë") != nil:
		w.text = slices.Insert(w.text, len(open), 'e')
	case open.ending("ië") != nil:
		copy(w.text[len(open)-len("ë"):], "ee")
	case isSingleVowel(open):
		w.text = slices.Insert(w.text, len(open), []byte(string(w.text[len(open.letter()):len(open)]))...)
	}
	return true
}

func isSingleVowel(open before) bool {
	if rest := open.oneOf("aäáàâoöóòôuüúùû"); rest != nil {
		return rest.oneOf(dutchAEIOU) == nil
	}
	rest := open.oneOf("eéèê")
	earlier := rest.noneOf(dutchAEIOU)
	isUnstressed := earlier.oneOf(dutchAIOU) != nil || earlier.oneOf(dutchE).isAll() || earlier.letter().oneOf(dutchAIOU).noneOf(dutchAEIOU) != nil
	return rest.isAll() || earlier != nil && !isUnstressed
}

func dropDutchEs(w *word) bool {
	follows := func(ending string) bool {
		rest := w.stem().ending(ending)
		return rest.in(w.r1) && rest.endsInConsonant()
	}
	return follows("ar") && lengthening(remove)(w) || follows("er") && w.remove() || w.keepClosed(w.stem(), "e")
}

func dropDutchEn(w *word) bool {
	stem := w.stem()
	return stem.ending("hed").in(w.r1) && w.keep(stem.ending("hed"), "heid") || stem.ending("nd") != nil && w.remove() ||
		w.keepClosed(stem.ending("d"), "") || stem.oneOf("ij").endsInVowel() && w.remove() || lengthening(afterConsonant(""))(w)
}

func dropDiminutive(w *word) bool {
	stem := w.stem()
	beforeT, beforeApostrophe := stem.ending("t"), stem.ending("'")
	return w.keep(stem.ending("'t"), "") || w.keepClosed(stem.ending("et"), "") || w.keep(stem.ending("rnt"), "rn") ||
		beforeT.in(w.r1) && beforeT.letter().endsInVowel() && w.keep(beforeT, "") || w.keep(stem.ending("ink"), "ing") ||
		w.keep(stem.ending("mp"), "m") || beforeApostrophe.in(w.r1) && w.keep(beforeApostrophe, "") || w.keepClosed(stem, "")
}

var (
	dutchSteps = []*step{
		newStep(
			on("'s", remove), on("s", func(w *word) bool { return !w.stem().ending("t").in(w.r1) && w.keepClosed(w.stem(), "") }),
			on("ies", inR1("ie")), on("es", dropDutchEs), on("és", inR1("é")), on("aus", afterVowel("au")), on("en", dropDutchEn),
			on("nde", become("nd"))),
		newStep(
			on("je", dropDiminutive), on("ge", inR1("g")), on("lijke", inR1("lijk")), on("ische", inR1("isch")),
			on("de", afterConsonant("")), on("te", inR1("t")), on("se", inR1("s")), on("re", inR1("r")),
			on("le", lengthening(inR1("l"))), on("ene", lengthening(afterConsonant("en"))), on("ieve", afterConsonant("ief"))),
		newStep(
			on("atie", inR1("eer")), on("iteit", lengthening(inR1(""))), on("heid sel ster", inR1("")), on("rder", become("r")),
			on("ing isme erij", func(w *word) bool {
				return w.stem().ending("ild") != nil && w.replace("er") || lengthening(inR1(""))(w)
			}),
			on("arij", afterConsonant("aar")), on("fie", lengthening(inR2("f"))), on("gie", lengthening(inR2("g"))),
			on("tst", afterConsonant("t")), on("dst", afterConsonant("d"))),
	}
	dutchAdjectives = newStep(
		on("ioneel", inR1("ie")), on("atief", inR1("eer")), on("baar achtig achtiger achtigst", inR1("")),
		on("naar", afterVowel("n")), on("laar", afterVowel("l")), on("raar", afterVowel("r")), on("tant", inR1("teer")),
		on("lijker lijkst", inR1("lijk")), on("eriger erigst erig end", lengthening(afterConsonant(""))))
	dutchIg          = newStep(on("iger igst ig", func(w *word) bool { return string(w.stem()) != "inn" && lengthening(afterConsonant(""))(w) }))
	dutchParticiples = newStep(
		on("d", func(w *word) bool {
			return !w.stem().ending("n").in(w.r1) && (string(w.stem()) == "in" && w.keepClosed(w.stem(), "n") || w.keepClosed(w.stem(), ""))
		}),
		on("t", func(w *word) bool {
			return !w.stem().ending("h").in(w.r1) && string(w.stem()) != "en" && w.keepClosed(w.stem(), "")
		}))
	dutchPairs   = newStep(on("kt ft pt", dropLastLetter))
	dutchDoubles = newStep(
		on("bb cc dd ff gg hh jj kk ll mm pp qq rr ss tt vv ww xx zz", dropLastLetter),
		on("nn", func(w *word) bool { return string(w.stem()) != "i" && w.replace("n") }), on("v", become("f")), on("z", become("s")))
)

func stemDutch(w *word) {
	w.markDutchRegions()
	isStemmed := false
	for _, each := range dutchSteps {
		isStemmed = w.take(each, 0) || isStemmed
	}
	isStemmed = w.take(dutchAdjectives, 0) || w.take(dutchIg, 0) || isStemmed
	if w.hasPrefix("ge") && (!w.hasPrefix("geeft", "geval", "gevaa", "gevare") || w.hasPrefix("gevali")) {
		isStemmed = w.dropGe(0) || isStemmed
	}
	second := afterLetters(w.text, 1)
	if at := bytes.Index(w.text[second:], []byte("ge")); at >= 0 {
		isStemmed = w.dropGe(second+at) || isStemmed
	}
	if w.take(dutchPairs, 0) || isStemmed {
		w.take(dutchDoubles, 0)
	}
}

// pastVowels gives the end of the next run of vowels, of which "ij" is one.
func (w *word) pastVowels(at int) int {
	for at = w.past(at, dutchVowels, true); at < len(w.text); at += afterLetters(w.text[at:], 1) {
		if !w.isVowelAt(at, dutchVowels) && (w.text[at] != 'j' || w.text[at-1] != 'i') {
			break
		}
	}
	return at
}

func (w *word) markDutchRegions() {
	w.r1 = w.past(w.pastVowels(0), "", false)
	w.r2 = w.past(w.pastVowels(w.r1), "", false)
}

// dropGe removes the mark of a participle, and then its ending.
func (w *word) dropGe(at int) bool {
	rest := at + len("ge")
	if utf8.RuneCount(w.text[rest:]) < 3 || w.pastVowels(rest) == len(w.text) {
		return false
	}
	switch w.text = slices.Delete(w.text, at, rest); {
	case w.isVowelAt(at, "ë"):
		w.text = slices.Replace(w.text, at, at+len("ë"), 'e')
	case w.isVowelAt(at, "ï"):
		w.text = slices.Replace(w.text, at, at+len("ï"), 'i')
	}
	w.markDutchRegions()
	w.take(dutchParticiples, 0)
	return true
}
