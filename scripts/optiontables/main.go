// Command optiontables writes the manual's tables of options from the descriptions in the code.
// With --check, it only fails if they differ. It runs in the root of the checkout.
package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core"
)

var (
	generated  = regexp.MustCompile(`(?s)(<!-- make generate writes this table -->\n).*?(<!-- end of table -->)`)
	identifier = regexp.MustCompile(`\b[a-z.]+_[a-z_.]*[a-z*]|\{.*\}`)
	defaultIn  = regexp.MustCompile(` Default: (.*)\.$`)
)

func main() {
	log.SetFlags(0)
	compaction, cleanup := core.DescribeCompactionOptions(), core.DescribeCleanupOptions()
	// Of the options that maintain shares, only those with another default are shown again.
	maintain := slices.DeleteFunc(core.DescribeMaintainOptions(), func(each core.OptionInfo) bool {
		return slices.Contains(compaction, each) || slices.Contains(cleanup, each)
	})
	for page, options := range map[string][]core.OptionInfo{"options": compaction, "cleanup": cleanup, "maintain": maintain} {
		if err := update("docs/reference/"+page+".md", table(options, page == "options"), slices.Contains(os.Args, "--check")); err != nil {
			log.Fatal(err)
		}
	}
}

func update(path, table string, onlyCheck bool) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	at := generated.FindSubmatchIndex(old)
	switch {
	case at == nil:
		return fmt.Errorf("%s has no place for a table of options", path)
	case string(old[at[3]:at[4]]) == table:
		return nil
	case onlyCheck:
		return fmt.Errorf("%s does not have the current options: run make generate", path)
	}
	return os.WriteFile(path, slices.Concat(old[:at[3]], []byte(table), old[at[4]:]), 0o644)
}

func table(options []core.OptionInfo, hasConfig bool) string {
	rows := []string{"", "| Option | Type | Default | Meaning |", "|---|---|---|---|"}
	for _, each := range options {
		help, usual := identifier.ReplaceAllString(each.Help, "`$0`"), each.Default
		if found := defaultIn.FindStringSubmatch(help); found != nil {
			help, usual = strings.TrimSuffix(help, found[0]), found[1]
		}
		if hasConfig && !each.InConfig {
			help += " Not read from the config."
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |", each.Name, strings.ReplaceAll(string(each.Type), "_", " "), usual, help))
	}
	return strings.Join(rows, "\n") + "\n\n"
}
