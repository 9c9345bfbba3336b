package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/term"
)

func newRunCommand(a *app) *cobra.Command {
	var file string
	var admin *adminAddress
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "run --config FILE",
		Short: "Run the feed that a config file describes",
		Long: `Run the sources, adapters, resolvers and sinks that a config file names, until
SIGINT or SIGTERM. 'routefeed plugins' lists what the file can hold.`,
		Example: `  routefeed run --config routefeed.yaml
  routefeed run --config routefeed.yaml --admin :9090
  routefeed run --config routefeed.yaml --dry-run`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if file == "" {
				return usageError(cmd, errors.New("--config is missing"))
			}
			env := a.env()
			env.DryRun = dryRun
			options, err := a.registry.Load(file, env)
			if err != nil {
				return err
			}
			if _, err := admin.newFeed(append(options, routefeed.WithLogger(a.logger))...); err != nil {
				return err
			}
			if dryRun {
				a.stdout.Line(file, ": ", term.Green.Of("ok"))
				return nil
			}
			return untilStopped(cmd.Context(), admin.run(cmd.Context(), func() {}))
		},
	}
	addConfigFlag(cmd, &file, "the config `FILE`")
	admin = a.addAdmin(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only check the config, which takes no credentials")
	return cmd
}

func addConfigFlag(cmd *cobra.Command, file *string, usage string) {
	cmd.Flags().StringVar(file, "config", "", usage)
	complete(cmd, "config", completeFiles("yaml", "yml"))
}

// untilStopped returns the outcome of work that is meant to last until a signal.
func untilStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
