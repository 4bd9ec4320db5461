package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"golang.org/x/term"

	"keel/internal/terminal"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func sameFile(out io.Writer, other *os.File) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	a, errA := file.Stat()
	b, errB := other.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

func writeJSON(out io.Writer, value any) error {
	encoded, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(out, terminal.JSON(string(encoded)))
	}
	return err
}

func writeTable(out io.Writer, rows [][]string) error {
	buffered := bufio.NewWriter(out) // A tabwriter writes each cell, and its padding, by itself.
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = terminal.Line(row[i])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return errors.Join(table.Flush(), buffered.Flush())
}
