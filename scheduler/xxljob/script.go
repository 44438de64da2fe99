package xxljob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tickwheel/tickwheel/internal/procgroup"
)

type interpreter struct {
	extension string
	program   string
	flags     []string
}

// interpreters has the programs that the Java executor uses as of 3.4.2. Python runs unbuffered, so that
// the admin's page can follow it. With -File, PowerShell does not read the parameter as a command.
var interpreters = map[string]interpreter{
	"GLUE_SHELL":      {".sh", "bash", nil},
	"GLUE_PYTHON":     {".py", "python3", []string{"-u"}},
	"GLUE_PYTHON2":    {".py", "python", []string{"-u"}},
	"GLUE_NODEJS":     {".js", "node", nil},
	"GLUE_PHP":        {".php", "php", nil},
	"GLUE_POWERSHELL": {".ps1", "pwsh", []string{"-NonInteractive", "-File"}},
}

// script returns a handler that runs source and sends its output to out.
func (e *Executor) script(glueType, source string, out io.Writer) (handler, error) {
	lang, known := interpreters[glueType]
	switch {
	case glueType == "GLUE_GROOVY":
		return nil, errors.New("GLUE_GROOVY needs a JVM to compile Groovy, and this executor is written in Go; use BEAN mode or a script")
	case !known:
		return nil, fmt.Errorf("unknown GLUE type %q", glueType)
	case !e.cfg.AllowScripts:
		return nil, fmt.Errorf("%s is refused: this executor runs scripts only with AllowScripts", glueType)
	}
	return func(ctx context.Context, r Run) error {
		// Each run has a file of its own, so an edit cannot change a script under its interpreter.
		file, err := os.CreateTemp(string(e.logs), fmt.Sprintf("%d.*%s", r.LogID, lang.extension))
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		// Line ends are converted, because bash reads a CR as part of a word.
		_, err = file.WriteString(strings.ReplaceAll(source, "\r\n", "\n"))
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		args := slices.Concat(lang.flags, []string{file.Name(), r.Param, strconv.Itoa(r.Shard), strconv.Itoa(r.Shards)})
		return procgroup.Run(ctx, procgroup.Grace, out, lang.program, args...)
	}, nil
}
