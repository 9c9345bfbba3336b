package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

type convertCommand struct {
	*app
	input                  *input
	output                 *choice
	options                convert.Options
	gateway, folder, tests string
}

func newConvertCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert",
		Short: "Write Gateway API objects that do what the Ingresses do, and prove it",
		Long: `Write Gateway API objects from what the routes really do, read them back, and compare.
The objects go to standard output. The proof goes to standard error: what was kept,
and a request for each difference. Nothing is written to a cluster.

The exit code is 0 if there is neither a difference nor a doubt, 1 if there is, and
2 on an error. A guard that cannot be carried over leaves its rule answering 500.`,
		Example: `  routefeed convert --dialect nginx -f deploy/ --gateway-class edge > gateway.yaml
  routefeed convert --dialect nginx -n shop --gateway infra/edge --output-dir routes/
  routefeed convert -f deploy/ --gateway-class edge --tests routes.test.yaml -o json`,
		Args: arguments(),
	}
	c := &convertCommand{app: a, input: a.addInput(cmd)}
	c.input.manifestOptions = []manifest.Option{manifest.WithUnread()}
	c.output = addChoice(cmd, "output", "o", "output format, where json has the objects and the proof", formatYAML, formatJSON)
	flags := cmd.Flags()
	flags.StringVar(&c.options.GatewayClass, "gateway-class", "", "write a Gateway of this `CLASS` for each ingress class")
	flags.StringVar(&c.options.Namespace, "gateway-namespace", "", "the `NAMESPACE` of that Gateway (default where most routes are)")
	flags.StringVar(&c.gateway, "gateway", "", "write only what attaches to this existing Gateway, as `NAMESPACE/NAME`")
	flags.StringVar(&c.options.IngressClass, "ingress-class", "", "only the Ingresses of this `CLASS`")
	flags.BoolVar(&c.options.Portable, "portable", false, "take a plain prefix where a pattern differs only in letter case or /apix, and report that")
	flags.BoolVar(&c.options.Experimental, "experimental", false, "allow the fields of the Gateway API's experimental channel")
	flags.StringVar(&c.folder, "output-dir", "", "write a file for each object into this `FOLDER`")
	flags.StringVar(&c.tests, "tests", "", "write route tests that pin the old behaviour to this `FILE`")
	complete(cmd, "gateway-class", cobra.NoFileCompletions)
	complete(cmd, "gateway-namespace", c.input.completeFrom((*inventory).namespaces))
	complete(cmd, "gateway", c.input.completeFrom((*inventory).gateways))
	complete(cmd, "ingress-class", c.input.completeFrom((*inventory).classes))
	complete(cmd, "output-dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	complete(cmd, "tests", completeFiles("yaml", "yml"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.convert(cmd.Context()) }
	return cmd
}

func (c *convertCommand) convert(ctx context.Context) (err error) {
	if c.gateway != "" {
		if c.options.Gateway, err = source.ParseListenerName(c.gateway); err != nil {
			return fmt.Errorf("--gateway: %q is not NAMESPACE/NAME", c.gateway)
		}
	}
	converter, err := convert.New(c.options)
	if err != nil {
		return withHint(err, "pass --gateway-class CLASS or --gateway NAMESPACE/NAME")
	}
	all, err := c.input.load(ctx, routefeed.To(converter))
	if err != nil {
		return err
	}
	if unknown := (&scopeFlags{class: c.options.IngressClass}).unknown(all); len(unknown) > 0 {
		return errors.New(unknown[0])
	}
	c.printSomeFindings(all.findings, c.output)
	stop := c.stderr.Progress(func() string { return "converting " + count(len(all.claims), "route") })
	result, err := converter.Convert(ctx)
	switch stop(); {
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(err, convert.ErrNothing):
		return fmt.Errorf("%w in %s", err, c.input.describe())
	case errors.Is(err, convert.ErrSeveralClasses):
		return withHint(err, "pass --ingress-class CLASS")
	case err != nil:
		return err
	}
	if err := c.write(ctx, result); err != nil || result.Proof.Exact() {
		return err
	}
	return errNo
}

func (c *convertCommand) write(ctx context.Context, result *convert.Result) error {
	if c.tests != "" {
		text, err := result.Tests(ctx)
		if err == nil {
			err = os.WriteFile(c.tests, text, 0o666)
		}
		if err != nil {
			return fmt.Errorf("--tests: %w", err)
		}
	}
	if c.folder != "" {
		if err := c.writeFiles(result.Objects); err != nil {
			return fmt.Errorf("--output-dir: %w", err)
		}
	}
	if c.output.value == formatJSON {
		return c.printData(c.output, result)
	}
	if c.folder == "" {
		if _, err := c.stdout.Write(result.YAML()); err != nil {
			return err
		}
	}
	return c.printProof(result)
}

// writeFiles leaves other files alone, and says so, since kubectl would apply them too.
func (c *convertCommand) writeFiles(objects []convert.Object) error {
	if err := os.MkdirAll(c.folder, 0o777); err != nil {
		return err
	}
	written := map[string]bool{}
	for _, o := range objects {
		name := strings.ToLower(o.Kind) + "." + o.Namespace + "." + o.Name + ".yaml"
		if err := os.WriteFile(filepath.Join(c.folder, filepath.Base(name)), []byte(o.YAML), 0o666); err != nil {
			return err
		}
		written[name] = true
	}
	files, err := os.ReadDir(c.folder)
	var others []string
	for _, file := range files {
		if !written[file.Name()] && filepath.Ext(file.Name()) == ".yaml" {
			others = append(others, file.Name())
		}
	}
	if len(others) > 0 {
		c.stderr.Line(term.Yellow.Of("warning: "), c.folder, " also holds what is no part of this output or its proof: ", some(others))
	}
	return err
}

func (c *convertCommand) printProof(result *convert.Result) error {
	p := &result.Proof
	for _, d := range p.Differences {
		if d.Object != nil {
			c.stderr.Line(term.Yellow.Of(d.Change, ": "), *d.Object)
			continue
		}
		if err := printSides(c.stderr, d.Request.String(), d); err != nil {
			return err
		}
	}
	for _, doubt := range p.Doubts {
		c.stderr.Line(term.Yellow.Of("unsure: "), doubt)
	}
	for _, note := range p.Notes {
		c.stderr.Line(term.Cyan.Of("note: "), note)
	}
	if len(p.Features) > 0 {
		c.stderr.Line("The controller needs, beyond the core: ", strings.Join(p.Features, ", "), ".")
	}
	summary := fmt.Sprintf("Wrote %s. Kept %d of %s exactly", count(len(result.Objects), "object"), p.Kept, count(p.Rules, "rule"))
	if p.Exact() {
		c.stderr.Line(term.Green.Of(summary, ": both route alike."))
	} else {
		c.stderr.Line(term.Red.Of(summary, ", with ", count(len(p.Differences), "difference"), " and ", count(len(p.Doubts), "doubt"), "."))
	}
	return nil
}
