package stem

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const greekVowels = "α ε η ι ο ω"

// greekStep removes an ending, and then tries some repairs of the stem until one applies.
type greekStep struct {
	*step
	// isFinal says that a word which loses this ending keeps its inflection.
	isFinal bool
}

func trimming(endings string, repairs ...action) greekStep {
	return greekStep{step: newStep(on(endings, andThen(remove, func(w *word) bool {
		return slices.ContainsFunc(repairs, func(repair action) bool { return repair(w) })
	})))}
}

func cutting(endings string, repairs ...action) greekStep {
	return greekStep{trimming(endings, repairs...).step, true}
}

func adding(ending string) action { return func(w *word) bool { return w.keep(w.whole(), ending) } }

// isStem adds an ending to some whole stems, or with none to the empty one.
func isStem(ending, stems string) action {
	set := setOf(stems)
	set[""] = stems == ""
	return func(w *word) bool { return set[string(w.text)] && w.keep(w.whole(), ending) }
}

func endsIn(ending, stems string) action { return taking(on(stems, adding(ending))) }

// endsInOrIs is endsIn and then isStem, but for a slip in Snowball's rules: a word that is both, one after the other, is garbled.
func endsInOrIs(ending, endings, stems string) action {
	isListed, whole := setOf(stems), isStem(ending, stems)
	partial := taking(on(endings, func(w *word) bool {
		if !isListed[string(w.stem())] {
			return w.keep(w.whole(), ending)
		} else if w.release >= Snowball3 {
			return w.replace(ending)
		}
		w.text = slices.Insert(append(w.text, ending...), w.start+len(ending), []byte(ending)...)
		return true
	}))
	return func(w *word) bool { return partial(w) || whole(w) }
}

// irregularNoun gives a stem to its forms with some endings.
func irregularNoun(stem, endings string) (choices []choice) {
	for ending := range strings.FieldsSeq(endings) {
		choices = append(choices, on(stem+ending, become(stem))...)
	}
	return choices
}

var (
	greekSteps = []greekStep{
		{newStep(
			irregularNoun("φα", "για γιου γιων"), irregularNoun("σκα", "για γιου γιων"), irregularNoun("ολο", "για γιου γιων"),
			irregularNoun("σο", "για γιου γιων"), irregularNoun("τατο", "για γιου γιων"), irregularNoun("κρε", "ασ ατοσ ατα ατων"),
			irregularNoun("περ", "ασ ατοσ ατη ατα ατων"), irregularNoun("τερ", "ασ ατοσ ατα ατων"), irregularNoun("φω", "σ τοσ τα των"),
			irregularNoun("καθεστ", "ωσ ωτοσ ωτα ωτων"), irregularNoun("γεγον", "οσ οτοσ οτα οτων")), true},
		cutting("ιζα ιζαμε ιζαν ιζανε ιζατε ιζε ιζει ιζεισ ιζεσ ιζετε ιζουμε ιζουν ιζουνε ιζω",
			isStem("ι", "αθρο αναμπα δανε εμπα επα ξαναπα πα περιπα συναθρο"),
			isStem("ιζ", `αμπαρ αρρ β βαθυρι βαρκ βολβορ γκρ γλυκορ γλυκυρ ιμπ κορν λ λου μ μαρ μαρκ μπρ π πιπερορ πολυρ πρ ρ`)),
		cutting("ωθηκα ωθηκαμε ωθηκαν ωθηκανε ωθηκατε ωθηκε ωθηκεσ", isStem("ων", "αλ βι εν ζω λι σ υψ χ")),
		cutting("ισα ισαμε ισαν ισανε ισατε ισε ισεσ",
			isStem("ι", `αθρο αναμπα απεκλε αποκλε δανε εκλε εμπα εξαρχα επα επε εσε εσωκλε κλε μετεπε ξαναπα πε περιπα συναθρο χαρτοπα`),
			isStem("ισ", "αν αφ γε γιγαντοαφ γκ γκε δημοκρατ κομ λαρ μ ολο π πουκαμ")),
		cutting("ισει ισεισ ισετε ισουμε ισουν ισουνε ισω",
			isStem("ι", `αθρο αναμπα απεκλε αποκλε δανε εκλε εμπα εξαρχα επα επε εσε εσωκλε κλε μετεπε ξαναπα πε περιπα συναθρο χαρτοπα`)),
		cutting("ιστα ιστε ιστεσ ιστη ιστησ ιστο ιστοι ιστοσ ιστου ιστουσ ιστων",
			isStem("ι", "ασε δανε εσωκλε κλε πλε σε συναθρο"),
			isStem("ιστ", `ακτ αορ απ αρ ασχ ατα αχν αχτ γεμ γυρ εμπ ευπ εχθ ηδ ηφα καθ κακ κτ κυλ λυγ μ μακ μεγ π σκ σχ ταχ υψ φα φιλ χρ χτ
			χωρ`)),
		cutting("ισμο ισμοι ισμοσ ισμου ισμουσ ισμων",
			isStem("ισμ", "αποκλε εγκλε μετασε μικροσε σε"), isStem("ι", "αντιδανε δανε"),
			taking(on("γνωστικ ατομικ εθνικ εκλεκτικ σκεπτικ τοπικ αλεξανδριν βυζαντιν θεατριν", andThen(dropLastLetter, dropLastLetter)))),
		cutting("αρακι αρακια ουδακι ουδακια", isStem("αρακ", "σ χ")),
		cutting("ακι ακια αρακι αρακια ιτσα ιτσασ ιτσεσ ιτσων",
			isStem("ακ", `αλισφ αμβρ ανθρ βαμβ βρ κ καιμ καπακ κατραπ κλιμ κον κορ λαβρ λουλ μαλ μερ μουστ ναγκασ πλ ρ ρυ σ σκ σλοβ σοκ σπαν
			σφ τζ τσεχοσλοβ φ φαρμ φυλ χ`),
			isStem("ιτσ", "β βαλ γιαν γλ ζ ηγουμεν καρδ μακρυν νυφ π πατερ τοσ τριπολ"), endsIn("ιτσ", "κορ")),
		cutting("ιδια ιδιο ιδιων", isStem("ιδ", "αιφν ιρ ολο ψαλ"), endsIn("ιδ", "ε παιχν")),
		cutting("ισκε ισκο ισκοσ ισκου", isStem("ισκ", "δ ιβ λυκ μην οβελ ρ φραγκ")),
		trimming("αδεσ αδων", endsIn("", "γιαγι θει κυρ μαμ μαν μπαμπ νταντ οκ πατερ πεθερ"), adding("αδ")),
		trimming("εδεσ εδων", endsIn("εδ", "γηπ δαπ εμπ ιπ κρασπ μιλ οπ υπ")),
		trimming("ουδεσ ουδων", endsIn("ουδ", "αρκ βελ καλιακ λιχ λουλ πεταλ πλεξ σ σκ σπ τραγ φε φλ φρ χν")),
		cutting("εων εωσ", isStem("ε", "γαλ δ ελ θ ιδ ν π παρ")),
		cutting("ια ιου ιων", endsIn("ι", greekVowels+" υ")),
		cutting("ικα ικο ικου ικων", endsInOrIs("ικ", greekVowels+" υ",
			`αδ αλ αμαν αμμοχαλ ανηθ αντιδ βρωμ γερ ενδ εξωδ ηθ καλλιν καλπ καταδ μουλ μπαγιατ μπαν μπολ μποσ νιτ ξικ πετσ
			πικαντ πιτσ πλιατσ ποστελν πρωτοδ σερτ συναδ συνομηλ τσαμ υποδ φιλον φυλοδ φυσ χασ`)),
		trimming("αγαμε", isStem("αγαμ", ""), adding("αγαμε")),
		cutting("αγαμε ηθηκαμε ηκαμε ησαμε ουσαμε"),
		cutting("αμε", isStem("αμ", "αναπ αποθ αποκ αποστ βουβ ξεθ ουλ πεθ πικρ ποτ σιχ χ")),
		cutting("αγανε ηθηκανε ηκανε ησανε ιοντανε ιοτανε ιουντανε οντανε οτανε ουντανε ουσανε", isStem("αγαν", "τρ τσ")),
		cutting("ανε", endsInOrIs("αν", greekVowels,
			`αγ αδαπ αθιγγ αμερικαν αμηχ ανικ ανοργ απηγ απιθ ατσιγγ βαθυγαλ βασ βασκ βετερ βιομηχ βουλκ βραχμ βραχυκ γ γαλ γερ
			δεκ διατ διαφ διπλ δραδουμ ενοργ ερ ζωντ θ θυσ ικ καλπουζ καπνοβιομηχ καστ καστελ καταγαλ κλιβ κοιλαρφ κοπ κορμορ
			λαοπλ λιβ λιχ λουθηρ μ μαιντ μεγλοβιομηχ μελ μικροβιομηχ μουσουλμ μωαμεθ ν νταβ ξηροκλιβ ολιγοδαμ ολογαλ ορφ ουλ
			ουρ π πελεκ πενταρφ περηφ περιτρ πιθ πλ πλατ πολισ πολυδαπ πολυμηχ πορτολ πουριτ σ σαρακατσ σιγ σουλτ σπ στεγ στεφ
			ταβ τετ τραγ τσαγ τσαρλατ τσιγγ τσοπ υπερηφ υποκοπ φ φωτοστεφ χ χαμηλοδαπ ψηλοταβ ψυχοπλ`)),
		cutting("ησετε"),
		cutting("ετε", endsInOrIs("ετ",
			greekVowels+` αιν αιρ αρκ βαρ βολ βρ διαθ εκθ ενδ ενθ ευθ ευρ καθ νετ οδ πον πυρ ραθ ροθ ρον σθ συν συνδ συνθ σχ ταθ τιθ υπερθ
			φορ χωρ ωφελ`,
			`αβαρ αβρ αδ αθ αν απλ βαρον βεν δ εμ εναρ θ θαρρ κοπ μπορ νιφ ντρ παγ παρακαλ σερπ σκ σκελ συρφ τοκ υ`)),
		cutting("οντασ ωντασ", isStem("οντ", "αρχ"), endsIn("ωντ", "κρε")),
		cutting("ιομαστε ομαστε", isStem("ομαστ", "ον")),
		cutting("ιεστε", isStem("ιεστ", "ακαταπ αμεταμφ απ ασυμπ π συμπ")),
		cutting("εστε", isStem("ιεστ", "αλ αρ εκτελ ζ μ νισ ξ παρακαλ προ")),
		cutting("ηθηκα ηθηκε ηθηκεσ"),
		cutting("ηκα ηκε ηκεσ", endsIn("ηκ", "ναρθ οθ πιθ σκουλ σκωλ σφ"), isStem("ηκ", "διαθ θ παρακαταθ προσθ συνθ")),
		cutting("ουσα ουσε ουσεσ",
			endsIn("ουσ", "βλεπ κυματ λαχ ληγ μαλλ μαντιλ ομ πανταχ ποδαρ πρωτ φαγ φρυδ"),
			isStem("ουσ", `αγκ αιθ αμ αναρρ ανηκ βρομ δε δεσποζ δευτερευ εκλιπ ενδιαφερ καθαρευ λ λαμπιδ λεχ μ μεδ μεσαζ πατ πλε ρ τσα υποτειν
			φαρμακ χαδ`)),
		cutting("ησα ησε ησου", isStem("ησ", "δωδεκαν επταν ερημον μεγαλον ν χερσον")),
		cutting("αγα αγε αγεσ", endsIn("", "ναυλοχ ψοφ"), endsIn("αγ", "λλ λοχ οφ πελ πρ ρπ σμην σφ φρ χορτ"),
			isStem("αγ", `αβαστ αδηφ αειπ αιμοστ αμαλ αμαλλι ανυπ ανυστ απερ αποτ αρτιπ ασπ ασπαρ αφ αχαρ δερβεν διατ δροσοπ εν επιτ κροκαλοπ
			λ μ ναυ νεοπ νομοτ ξεφ ολοπ ομοτ ουλαμ ουρ π παμφ πολυφ προστ προσωποπ ρ σιδηροπ συμπ συντ τ τρ υποτ χαρ`)),
		cutting("ηστε", isStem("ηστ", "αειμν απλ ασβ αχρ δυσχρ ευχρ κοινοχρ παλιμψ σβ χρ")),
		cutting("ηθουνε ησουνε ουνε", isStem("ουν", "εξων κακομουτσ ν ρ σπι στραβομουτσ")),
		cutting("ηθουμε ησουμε ουμε", isStem("ουμ", "αζ αλλοσουσ ασουσ παρασουσ φ χ ωριοπλ")),
		trimming("ματα ματοσ ματων", adding("μα")),
	}
	greekInflections = newStep(on(`α αγαν αγατε αει αμαι αν ασ ασαι αται αω ε ει εισ ειτε εσ εσαι εται η ηδεσ ηδων ηθει ηθεισ ηθειτε ηθηκαν ηθηκατε
			ηθουν ηθω ηκαν ηκατε ησ ησαν ησατε ησει ησεσ ησουν ησω ι ιεμαι ιεμαστε ιεσαι ιεσαστε ιεται ιομασταν ιομουν ιομουνα
			ιονταν ιοντουσαν ιοσασταν ιοσαστε ιοσουν ιοσουνα ιοταν ιουμα ιουμαστε ιουνται ιουνταν ο οι ομαι ομασταν ομουν
			ομουνα ονται ονταν οντουσαν οσ οσασταν οσαστε οσουν οσουνα οταν ου ουμαι ουμαστε ουν ουνται ουνταν ουσ ουσαν ουσατε
			υ υσ ω ων`, remove))
	greekDegrees = newStep(on("εστατ εστερ οτατ οτερ υτατ υτερ ωτατ ωτερ", remove))

	greekVariants, greekPlain = []rune("ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩΪΫΆΈΉΊΌΎΏάέήίόύώΐΰϊϋς"), []rune("αβγδεζηθικλμνξοπρστυφχψωιυαεηιουωαεηιουωηυηυσ")
)

func stemGreek(w *word) {
	for at, letter := range string(w.text) {
		if found := slices.Index(greekVariants, letter); found >= 0 {
			utf8.EncodeRune(w.text[at:], greekPlain[found])
		}
	}
	if string(w.text) == "ισα" && w.release >= Snowball3 {
		dropLastLetter(w)
	}
	if utf8.RuneCount(w.text) < 3 {
		return
	}
	isInflected := true
	for _, each := range greekSteps {
		isInflected = (!w.take(each.step, 0) || !each.isFinal) && isInflected
	}
	if isInflected {
		w.take(greekInflections, 0)
	}
	w.take(greekDegrees, 0)
}
