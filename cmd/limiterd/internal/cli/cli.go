// Package cli is limiterd's command line: it parses the arguments, runs one command and picks the exit code.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

// Main runs the command that args name, and returns the process's exit code.
func Main(args []string) int {
	term := &terminal{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	parser := newParser()
	kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*")))
	if len(args) == 0 || args[0] == "help" {
		args = append(slices.Clone(args[min(1, len(args)):]), "--help")
	}
	command, err := parser.Parse(commandFirst(args))
	if err != nil {
		term.fail(err)
		fmt.Fprintln(term.err, `Add --help to a command to see its usage.`)
		return exitUsage
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(term); err != nil {
		term.fail(err)
		return exitCode(err)
	}
	return 0
}

// commandFirst lets the flags that most commands share stand before the command. They are not global in the
// grammar, since the other commands must refuse them.
func commandFirst(args []string) []string {
	for i := 0; i < len(args); i++ {
		switch name, _, hasValue := strings.Cut(args[i], "="); name {
		case "--json", "--csv":
		case "--data", "--admin-url":
			if !hasValue {
				i++
			}
		default:
			return slices.Concat(args[i:i+1], args[:i], args[i+1:])
		}
	}
	return args
}

func newParser() *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("limiterd"),
		kong.Description("A rate limiter for public APIs, and the commands that operate it."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 120}),
		kong.ValueFormatter(helpWithDefault),
		kong.Vars{"version": versionLine()},
		kong.PostBuild(nameServeVariables),
	)
}

// helpWithDefault adds the default, which kong shows only for a flag that has no placeholder.
func helpWithDefault(value *kong.Value) string {
	shown := *value
	if value.Default != "" && value.Flag != nil && value.Flag.PlaceHolder != "" {
		shown.Help += " Default: " + value.Default
	}
	return kong.DefaultHelpValueFormatter(&shown)
}
