// Package stocktest lets Go tests run stock Lance, which writes their tables and judges the results.
package stocktest

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const prelude = "import json, sys\nimport lance, numpy as np, pyarrow as pa\nargs = sys.argv[1:]\n"

// Run runs a Python script, with lance, np, pa, json and args defined, and returns what it printed.
func Run(t testing.TB, script string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), Python(), append([]string{"-c", prelude + script}, args...)...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	printed, err := command.Output()
	require.NoError(t, err, "stock Lance failed (`make venv` installs it):\n%s", &stderr)
	return strings.TrimSpace(string(printed))
}

const pythonVariable = "LANCECOMPACT_TEST_PYTHON"

// Python returns the interpreter that has stock Lance.
func Python() string { return cmp.Or(os.Getenv(pythonVariable), inCheckout(".venv/bin/python")) }

// UseRelease has the rest of a test run another release, such as "pylance==4.0.0". The first use installs it.
func UseRelease(t testing.TB, requirement string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), inCheckout(".venv/bin/python"), inCheckout("tests/tools/releases.py"), requirement)
	command.Stderr = os.Stderr
	python, err := command.Output()
	require.NoError(t, err, "cannot install %s", requirement)
	t.Setenv(pythonVariable, strings.TrimSpace(string(python)))
}

func inCheckout(path string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", "..", path)
}
