// Package command is the routefeed command, for any set of plugins.
//
// A program that hands its own [routefeed.Registry] to [Main] gets every
// subcommand, and config files that can name its plugins.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/term"
)

// subcommands has one line for each, and each has a file of its own.
var subcommands = []func(*app) *cobra.Command{
	newRoutesCommand,
	newMatchCommand,
	newExplainCommand,
	newCheckCommand,
	newTestCommand,
	newDiffCommand,
	newConvertCommand,
	newUICommand,
	newRunCommand,
	newProxyCommand,
	newRBACCommand,
	newPluginsCommand,
}

// The exit codes.
const (
	exitOK    = 0
	exitNo    = 1
	exitError = 2
)

// errNo ends a subcommand that has worked and has printed a negative answer.
var errNo = errors.New("the answer is no")

// Streams are the standard streams of one run of the command. Set all three.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main runs the command on the process's arguments and streams, and exits.
// SIGINT and SIGTERM stop it in good order, and a second signal at once.
func Main(registry *routefeed.Registry) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	a := newApp(registry, Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	a.ownsProcess = true
	klog.SetSlogLogger(a.logger)
	var args []string
	a.isPlugin, args = asInvoked(os.Args)
	os.Exit(a.run(ctx, args))
}

// Run runs the command with args, which lack the program's name, and returns its
// exit code: 0 for success, 1 for a negative answer and 2 for an error. Ending
// ctx acts as SIGTERM. Unlike [Main], it changes no global state.
func Run(ctx context.Context, registry *routefeed.Registry, args []string, streams Streams) int {
	return newApp(registry, streams).run(ctx, args)
}

// An app is what all subcommands share.
type app struct {
	registry *routefeed.Registry
	stdin    io.Reader
	// stdout takes results, and stderr all else.
	stdout, stderr *term.Writer
	logger         *slog.Logger
	level          slog.LevelVar
	verbose        bool
	// lastHint is what printHint has printed last.
	lastHint string
	// ownsProcess allows changes to global state.
	ownsProcess bool
	// isPlugin is true if kubectl has started the command.
	isPlugin bool
}

func newApp(registry *routefeed.Registry, streams Streams) *app {
	a := &app{registry: registry, stdin: streams.In, stdout: term.New(streams.Out), stderr: term.New(streams.Err)}
	a.logger = newLogger(a.stderr, &a.level)
	return a
}

// env is what the command gives to plugins' factories.
func (a *app) env() routefeed.Env {
	return routefeed.Env{Logger: a.logger, Stdin: a.stdin, Stdout: a.stdout}
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.newRoot()
	root.SetArgs(append([]string{}, args...)) // with nil, cobra would read os.Args
	err := root.ExecuteContext(ctx)
	if lost := a.stdout.Err(); lost != nil {
		err = fmt.Errorf("write the result: %w", lost)
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errNo):
		return exitNo
	}
	a.printError(err)
	return exitError
}

func (a *app) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "routefeed",
		Short: "Show where Kubernetes routing objects send requests",
		Long: `routefeed reads Ingresses and Gateway API routes, from a cluster or from files,
and works out which routes are in effect and where they lead.

With a link named kubectl-routefeed on your PATH, it runs as 'kubectl routefeed'.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// Without these two, a mistyped subcommand would get cobra's text of
		// several lines as its error.
		Args:                       unknownSubcommand,
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SuggestionsMinimumDistance: 2,
		PersistentPreRun: func(*cobra.Command, []string) {
			if a.verbose {
				a.level.Set(slog.LevelDebug)
			}
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	root.PersistentFlags().BoolVarP(&a.verbose, "verbose", "v", false, "also show notes and debug logs")
	for _, newCommand := range subcommands {
		root.AddCommand(newCommand(a))
	}
	if a.isPlugin {
		presentAsPlugin(root)
	}
	return root
}

func unknownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	err := fmt.Errorf("unknown command %q", args[0])
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return withHint(err, "did you mean "+strings.Join(similar, " or ")+"?")
	}
	return usageError(cmd, err)
}

// arguments accepts exactly the named arguments.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usageError(cmd, fmt.Errorf("%s is missing", names[len(args)]))
		case len(args) > len(names):
			err := fmt.Errorf("unexpected argument %q", args[len(names)])
			if cmd.Flags().Lookup("filename") != nil && slices.ContainsFunc(args, exists) {
				return withHint(err, "put -f before each file or folder")
			}
			return usageError(cmd, err)
		}
		return nil
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
