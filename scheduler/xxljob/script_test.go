//go:build unix

package xxljob

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func scriptFixture(t *testing.T) *fixture {
	r := newFixture(t, setup{dialect: v23, config: Config{AllowScripts: true}})
	r.cfg.Client.Timeout = realTimeLimit
	return r
}

func TestScriptsGetTheirArgumentsAsText(t *testing.T) {
	const python = "import sys\r\nprint('|'.join(sys.argv[1:]))\r\nsys.exit(3)\r\n"
	for glueType, source := range map[string]string{
		"GLUE_SHELL":      "#!/bin/bash\r\nprintf '%s|%s|%s' \"$@\" >&2\r\nexit 3\r\n",
		"GLUE_PYTHON":     python,
		"GLUE_PYTHON2":    python,
		"GLUE_NODEJS":     "console.log(process.argv.slice(2).join('|')); process.exitCode = 3",
		"GLUE_PHP":        "<?php echo implode('|', array_slice($argv, 1)); exit(3);",
		"GLUE_POWERSHELL": "Write-Output ($args -join '|'); exit 3",
	} {
		t.Run(glueType, func(t *testing.T) {
			if _, err := exec.LookPath(interpreters[glueType].program); err != nil {
				t.Skip(err)
			}
			t.Parallel()
			r := scriptFixture(t)
			const text = `--help <a> "b"; $(exit 9) 结算`
			r.run(1, "", "glueType", glueType, "glueSource", source, param, text, "broadcastIndex", 1, "broadcastTotal", 2)
			require.Equal(t, failure("exit status 3"), r.await(1))
			require.Contains(t, r.page(1, 1).Content, "\n"+text+"|1|2\n")

			left, err := filepath.Glob(filepath.Join(string(r.logs), "*"))
			require.NoError(t, err)
			require.Equal(t, []string{r.logs.path(1)}, left)
		})
	}
}

func TestAnEditEndsTheScriptAndItsChildren(t *testing.T) {
	t.Parallel()
	r := scriptFixture(t)
	logged := func(text string) func() bool {
		return func() bool { return strings.Contains(r.page(1, 1).Content, text) }
	}
	// The script outlives its child, or the run would last until init reaps an orphan.
	r.run(1, "", "glueType", "GLUE_SHELL", "glueUpdatetime", 1, "glueSource",
		`trap wait TERM; (trap 'echo child stopped; exit' TERM; echo child ready; while :; do sleep 0.05; done) & wait`)
	eventually(t, logged("child ready"))
	r.run(2, "", "glueType", "GLUE_SHELL", "glueUpdatetime", 2, "glueSource", `[ $# = 3 ]`)
	require.Contains(t, r.await(1).msg, "script has changed")
	require.Equal(t, success, r.await(2))
	eventually(t, logged("child stopped"))
}

func TestAMissingInterpreterFailsTheRun(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	r := scriptFixture(t)
	r.run(1, "", "glueType", "GLUE_PHP")
	require.Contains(t, r.await(1).msg, "executable file not found")
}
