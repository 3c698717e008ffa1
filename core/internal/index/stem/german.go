package stem

import (
	"strings"
	"unicode/utf8"
)

const germanVowels = "aeiouyäöü"

var (
	// "qu" stands for itself, so that its u makes no umlaut.
	withUmlauts    = strings.NewReplacer("ß", "ss", "ae", "ä", "oe", "ö", "ue", "ü", "qu", "qu")
	withoutUmlauts = strings.NewReplacer("Y", "y", "U", "u", "ä", "a", "ö", "o", "ü", "u")

	germanSteps = []*step{
		newStep(
			on("em", func(w *word) bool { return w.stem().ending("syst") == nil && inR1("")(w) }),
			on("ern er erin erinnen", inR1("")),
			on("e en es", func(w *word) bool { return inR1("")(w) && w.keep(w.whole().ending("niss"), "nis") }),
			on("s", func(w *word) bool { return w.stem().oneOf("bdfghklmnrt") != nil && inR1("")(w) }),
			on("ln lns", inR1("l"))),
		newStep(
			on("en er est", inR1("")),
			on("st", func(w *word) bool { return utf8.RuneCount(w.stem().oneOf("bdfghklmnt")) >= 3 && inR1("")(w) }),
			on("et", func(w *word) bool {
				return w.stem().oneOf("dfgklmnrstUzä") != nil && w.stem().anyEnding("geordn", "intern", "plan", "tick", "tr") == nil && inR1("")(w)
			})),
		newStep(
			on("end ung", func(w *word) bool { return inR2("")(w) && w.whole().ending("eig") == nil && w.drop("ig", w.r2) }),
			on("ig ik isch", func(w *word) bool { return w.stem().ending("e") == nil && inR2("")(w) }),
			on("lich heit", func(w *word) bool { return inR2("")(w) && (w.drop("er", w.r1) || w.drop("en", w.r1)) }),
			on("keit", func(w *word) bool { return inR2("")(w) && (w.drop("lich", w.r2) || w.drop("ig", w.r2)) })),
		newStep(on("'s 'sch '", func(w *word) bool { return w.stem().letter().in(1) && w.remove() })),
	}
)

func (w *word) isVowelAt(at int, vowels string) bool {
	letter, size := utf8.DecodeRune(w.text[at:])
	return size > 0 && strings.ContainsRune(vowels, letter)
}

func stemGerman(w *word) {
	// Between vowels these are consonants, which capitals mark.
	for at, letter := range w.text {
		if (letter == 'u' || letter == 'y') && before(w.text[:at]).oneOf(germanVowels) != nil && w.isVowelAt(at+1, germanVowels) {
			w.text[at] -= 'a' - 'A'
		}
	}
	w.translate(withUmlauts)
	w.markLateRegions(germanVowels)
	for _, each := range germanSteps {
		w.take(each, 0)
	}
	w.translate(withoutUmlauts)
}
