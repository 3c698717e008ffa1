package stem

import (
	"bytes"
	"unicode/utf8"
)

// markAfterApostrophe starts the region after an apostrophe if there is one. It is false for a word too short to stem.
func (w *word) markAfterApostrophe(vowels string) bool {
	w.markLateRegions(vowels)
	if at := bytes.IndexByte(w.text, '\''); at >= 0 {
		w.r1 = max(at+1, afterLetters(w.text, 3))
	}
	return utf8.RuneCount(w.text) >= 3
}

func dropLastLetter(w *word) bool { return w.keep(w.whole().letter(), "") }

var (
	danishMain = newStep(
		on(`e ered erede ende erende ene erne ere en heden eren er heder erer hed ethed heds es endes erendes enes ernes eres
			ens hedens erens ers ets erets et eret`, remove),
		on("s", removeAfter("abcdfghjklmnoprtvyzå'")))
	danishPairs = newStep(on("gd dt gt kt", dropLastLetter))
	danishOther = newStep(
		on("ig lig elig els", func(w *word) bool { return w.remove() && w.take(danishPairs, w.r1) }),
		on("løst", become("løs")))
)

func stemDanish(w *word) {
	if !w.markAfterApostrophe("aeiouyæåø") {
		return
	}
	w.take(danishMain, w.r1)
	w.take(danishPairs, w.r1)
	w.keep(w.whole().ending("igst"), "ig")
	w.take(danishOther, w.r1)
	if rest := w.whole().oneOf("bdfgklmnprst"); rest.in(w.r1) && rest.ending(string(w.text[len(rest):])) != nil {
		w.keep(rest, "")
	}
	w.drop("'", 0)
}

const norwegianVowels = "aeêioòóôuyæåø"

var (
	norwegianMain = newStep(
		on("a e ede ande ende ane ene hetene en heten ar er heter as es edes endes enes hetenes ens hetens ets et het ast", remove),
		on("ers", func(w *word) bool {
			isKept := w.stem().anyEnding("amm", "ast", "ind", "kap", "kk", "lt", "nk", "omm", "pp", "v", "øst") != nil
			return (!isKept || w.stem().anyEnding("giv", "hav", "skap") != nil) && w.remove()
		}),
		on("s", func(w *word) bool {
			stem := w.stem()
			isAfterR := stem.ending("r") != nil && stem.ending("er") == nil
			return (stem.oneOf("bcdfghjlmnoptvyz") != nil || isAfterR || stem.ending("k").noneOf(norwegianVowels) != nil) && w.remove()
		}),
		on("erte ert", become("er")))
	norwegianPairs = newStep(on("dt vt", dropLastLetter))
	norwegianOther = newStep(on("leg eleg ig eig lig elig els lov elov slov hetslov", remove))
)

func stemNorwegian(w *word) {
	if !w.markAfterApostrophe(norwegianVowels) {
		return
	}
	w.take(norwegianMain, w.r1)
	w.take(norwegianPairs, w.r1)
	w.take(norwegianOther, w.r1)
	w.drop("'", 0)
}

const swedishVowels = "aeiouyäåö"

var (
	swedishMain = newStep(
		on(`a arna erna heterna orna ad e ade ande arne are aste en anden aren heten ern ar er heter or as arnas ernas ornas es
			ades andes ens arens hetens erns at andet het ast`, remove),
		on("s", func(w *word) bool {
			return dropSwedishEt(w, w.stem().ending("et")) || removeAfter("bcdfghjklmnoprtvy")(w)
		}),
		on("et", func(w *word) bool { return dropSwedishEt(w, w.stem()) }))
	swedishPairs = newStep(on("dd gd nn dt gt kt tt", dropLastLetter))
	swedishOther = newStep(
		on("lig ig els", remove),
		on("öst", func(w *word) bool { return w.stem().oneOf("iklnprtuv") != nil && w.replace("ös") }),
		on("fullt", become("full")))
)

// dropSwedishEt takes what precedes "et", which stays where it is part of the stem.
func dropSwedishEt(w *word, stem before) bool {
	return stem.noneOf(swedishVowels).oneOf(swedishVowels).in(1) && stem.anyEnding("h", "iet", "uit", "fab", "cit", "dit", "alit", "ilit",
		"mit", "nit", "pit", "rit", "sit", "tit", "ivit", "kvit", "xit", "kom", "rak", "pak", "stak") == nil && w.keep(stem, "")
}

func stemSwedish(w *word) {
	w.markLateRegions(swedishVowels)
	w.take(swedishMain, w.r1)
	w.take(swedishPairs, w.r1)
	w.take(swedishOther, w.r1)
}
