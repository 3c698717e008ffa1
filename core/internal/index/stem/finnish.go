package stem

import (
	"bytes"
	"slices"
)

const finnishVowels, finnishConsonants = "aeiouyäö", "bcdfghjklmnpqrstvwxz"

var longVowels = []string{"aa", "ee", "ii", "oo", "uu", "ää", "öö"}

func removeAfterEnding(endings ...string) action {
	return func(w *word) bool { return w.stem().anyEnding(endings...) != nil && w.remove() }
}

func removeUnlessAfter(ending string) action {
	return func(w *word) bool { return w.stem().ending(ending) == nil && w.remove() }
}

// caseAfter is for a case ending that needs one of some others before it, in the first region.
func caseAfter(endings string, others ...string) []choice {
	return onIf(endings, func(w *word) bool { return w.stem().anyEnding(others...).in(w.r1) }, remove)
}

var (
	finnishParticles   = newStep(on("kin kaan kään ko kö han hän pa pä", removeAfter(finnishVowels+"nt")), on("sti", inR2("")))
	finnishPossessives = newStep(
		on("si", removeUnlessAfter("k")),
		on("ni", func(w *word) bool { return w.remove() && w.keep(w.whole().ending("kse"), "ksi") }),
		on("nsa nsä mme nne", remove),
		on("an", removeAfterEnding("ta", "ssa", "lla", "na")), on("än", removeAfterEnding("tä", "ssä", "llä", "nä")),
		on("en", removeAfterEnding("lle", "ine")))
	finnishCases = newStep(
		caseAfter("han", "a", "'"), caseAfter("hen", "e", "'"), caseAfter("hin", "i", "'"), caseAfter("hon", "o", "'"),
		caseAfter("hun", "u", "'"), caseAfter("hän", "ä", "'"), caseAfter("hön", "ö", "ø", "'"),
		caseAfter("siin den tten", "ai", "ei", "ii", "oi", "ui", "äi", "öi", "'"), caseAfter("seen", longVowels...),
		on("n", func(w *word) bool {
			if w.stem().anyEnding(longVowels...) != nil || w.stem().ending("ie") != nil {
				return w.keep(w.stem().letter(), "")
			}
			return w.remove()
		}),
		on("a ä", func(w *word) bool { return w.stem().oneOf(finnishVowels).oneOf(finnishConsonants) != nil && w.remove() }),
		on("tta ttä", removeAfter("e")),
		on("ta tä ssa ssä sta stä lla llä lta ltä lle na nä ksi ine", remove))
	finnishComparatives = newStep(on("mpi mpa mpä mmi mma mmä", removeUnlessAfter("po")), on("impi impa impä immi imma immä eja ejä", remove))
	finnishBeforeT      = newStep(on("mma", removeUnlessAfter("po")), on("imma", remove))
)

func stemFinnish(w *word) {
	w.markRegions(finnishVowels)
	w.take(finnishParticles, w.r1)
	w.take(finnishPossessives, w.r1)
	hadCase := w.take(finnishCases, w.r1)
	w.take(finnishComparatives, w.r2)
	if hadCase {
		_ = w.drop("i", w.r1) || w.drop("j", w.r1)
	} else if w.whole().ending("t").oneOf(finnishVowels).in(w.r1) {
		dropLastLetter(w)
		w.take(finnishBeforeT, w.r2)
	}
	if len(w.text) >= w.r1 {
		w.tidyFinnish()
	}
}

func (w *word) tidyFinnish() {
	dropLastIf := func(match before) {
		if match.in(w.r1) {
			dropLastLetter(w)
		}
	}
	dropLastIf(w.whole().anyEnding(longVowels...))
	dropLastIf(w.whole().oneOf("aäei").oneOf(finnishConsonants))
	dropLastIf(w.whole().anyEnding("oj", "uj"))
	dropLastIf(w.whole().ending("jo"))
	end := len(bytes.TrimRight(w.text, finnishVowels))
	if rest := before(w.text[:end]).oneOf(finnishConsonants); rest.in(1) && w.text[end-1] == w.text[end-2] {
		w.text = slices.Delete(w.text, end-1, end)
	}
	w.drop("'", 0)
}
