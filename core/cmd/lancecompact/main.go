// Command lancecompact maintains Lance tables.
package main

import (
	"os"

	"github.com/lancecompact/lancecompact/core/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
