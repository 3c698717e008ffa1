// Command go maintains the table that its argument names.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/lancecompact/lancecompact/core"
)

func main() {
	ctx := context.Background()
	dataset, err := core.Open(ctx, os.Args[1], core.OpenOptions{})
	if err != nil {
		log.Fatal(err)
	}
	report, err := dataset.Maintain(ctx, core.MaintainOptions{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range report.Steps {
		fmt.Println(step.Name, step.Status)
	}
}
