package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
	"github.com/routefeed/routefeed/source/manifest/schema"
)

// contextPrefix starts an argument that names a cluster.
const contextPrefix = "context:"

type diffCommand struct {
	*app
	input                  *input
	sides                  [2]diffSide
	output, failOn         *choice
	options                inspect.DiffOptions
	ignore, ignorableKinds []string
}

// A diffSide has the flags that apply to OLD or to NEW alone.
type diffSide struct {
	name    string
	scope   scopeFlags
	dialect *choice
}

const failUnsure = "unsure"

func newDiffCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show the requests that two sets of routes treat differently",
		Long: `Compare what two sets of routes do, not how they are written, and print a request
for each difference in access, entry, backend, weight, redirect, rewrite, filter,
timeout, retry or what is unread. The exit code is 1 on a difference. Without one
it is 2 on an error or if routes were left out, and otherwise 0.

OLD and NEW are each a file, a folder, several of those with commas between, -
for standard input, kustomize:DIR for what a kustomization renders, or context:NAME
for a cluster; context: alone is the current one. What -f or -k names is added to each side that is not a cluster.`,
		Example: `  routefeed diff --dialect nginx ingresses/ httproutes/ -f services.yaml
  kustomize build overlays/prod | routefeed diff context:prod -
  routefeed diff context: context: --old-ingress-class nginx --new-gateway infra/edge`,
		Args: arguments("OLD", "NEW"),
	}
	c := &diffCommand{app: a, input: a.addInput(cmd), output: addOutput(cmd, formatText, formatGitHub)}
	flags := cmd.Flags()
	flags.Lookup("filename").Usage = "add this file or folder to both sides, as for Services or Gateways (`PATH`, repeatable)"
	flags.Lookup("context").Hidden = true
	for i, name := range []string{"old", "new"} {
		s := &c.sides[i]
		s.name, s.scope.prefix = name, name+"-"
		s.scope.addTo(cmd)
		s.dialect = addChoice(cmd, name+"-dialect", "", "--dialect for "+strings.ToUpper(name)+" alone", a.dialects()...)
		s.dialect.value, flags.Lookup(name+"-dialect").DefValue = "", ""
	}
	for _, change := range inspect.Changes() {
		c.ignorableKinds = append(c.ignorableKinds, string(change))
	}
	flags.StringSliceVar(&c.options.Hosts, "host", nil, "compare only these hosts, which may be wildcards (`HOST`,...)")
	flags.StringSliceVar(&c.ignore, "ignore", nil, "leave out these kinds of difference: "+strings.Join(c.ignorableKinds, ", ")+" (`KIND`,...)")
	flags.IntVar(&c.options.Limit, "limit", 1000, "stop after `N` differences; 0 is no limit")
	c.failOn = addChoice(cmd, "fail-on", "", "what gives the exit code 1, with unsure also a doubt", "difference", failUnsure)
	complete(cmd, "host", cobra.NoFileCompletions)
	complete(cmd, "ignore", cobra.FixedCompletions(c.ignorableKinds, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.diff(cmd.Context(), args) }
	return cmd
}

func (c *diffCommand) readFlags(args []string) (err error) {
	for _, kind := range c.ignore {
		if !slices.Contains(c.ignorableKinds, kind) {
			return fmt.Errorf("--ignore: unknown kind %q; use %s", kind, strings.Join(c.ignorableKinds, ", "))
		}
		c.options.Ignore = append(c.options.Ignore, inspect.Change(kind))
	}
	switch {
	case c.options.Limit < 0:
		return errors.New("--limit must not be negative")
	case c.input.context != "":
		return withHint(errors.New("diff takes no --context"), "name a cluster as OLD or NEW, as in "+contextPrefix+c.input.context)
	case slices.Contains(c.input.files, stdinPath) || args[0] == stdinPath && args[1] == stdinPath:
		return errors.New("standard input can be read only once: pass - as OLD or as NEW")
	case slices.Contains(args, ""):
		return errors.New("OLD and NEW must not be empty")
	}
	for i, scope := range []*memory.Scope{&c.options.OldScope, &c.options.NewScope} {
		if *scope, err = c.sides[i].scope.scope(); err != nil {
			return err
		}
	}
	return nil
}

// inputOf returns the input that an argument names.
func (c *diffCommand) inputOf(s *diffSide, arg string) (*input, error) {
	in := *c.input
	in.read = &atomic.Pointer[manifest.Progress]{}
	if s.dialect.value != "" {
		in.dialect = s.dialect
	}
	name, isCluster := strings.CutPrefix(arg, contextPrefix)
	switch {
	case !isCluster || exists(arg):
		in.files, in.kubeconfig = append([]string{arg}, in.files...), ""
	case in.config != "":
		return nil, errors.New("--config works only with files on both sides")
	default:
		in.files, in.context, in.repositoryFlags = nil, name, repositoryFlags{}
	}
	return &in, nil
}

func (c *diffCommand) diff(ctx context.Context, args []string) error {
	if err := c.readFlags(args); err != nil {
		return err
	}
	c.input.manifestOptions = []manifest.Option{manifest.WithUnread(), manifest.WithCheck(schema.GatewayAPI().Check)}
	var inspectors [2]*inspect.Inspector
	var doubts []source.Finding
	routes := 0
	for i := range c.sides {
		s := &c.sides[i]
		in, err := c.inputOf(s, args[i])
		if err != nil {
			return err
		}
		inspector, all, err := in.inspect(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", strings.ToUpper(s.name), err)
		}
		// A mistyped name would make the side look empty.
		if unknown := s.scope.unknown(all); len(unknown) > 0 {
			return fmt.Errorf("%s: %s", strings.ToUpper(s.name), unknown[0])
		}
		more, err := in.addForeign(ctx, inspector, all)
		if err != nil {
			return fmt.Errorf("%s: %w", strings.ToUpper(s.name), err)
		}
		doubts = append(doubts, more...)
		c.printSomeFindings(all.findings, c.output)
		inspectors[i], routes = inspector, routes+len(all.claims)
	}
	stop := c.stderr.Progress(func() string { return "comparing " + count(routes, "route") })
	comparison, err := inspect.Diff(ctx, inspectors[0], inspectors[1], c.options)
	comparison.Doubts = append(comparison.Doubts, doubts...)
	switch stop(); {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil:
		return fmt.Errorf("--host: %w", err)
	case c.output.structured():
		err = c.printData(c.output, comparison)
	default:
		err = c.print(comparison)
	}
	switch {
	case err != nil:
		return err
	case len(comparison.Differences) == 0 && comparison.Incomplete():
		return errors.New("the comparison is incomplete, so it proves nothing")
	case len(comparison.Differences) > 0 || !comparison.Alike() && c.failOn.value == failUnsure:
		return errNo
	}
	return nil
}
