package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

type convertCommand struct {
	*app
	input                  *input
	output                 *choice
	options                convert.Options
	gateway, folder, tests string
	choseDialect           bool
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
	c.input.dialectFlags.nginx.WithoutReadiness = true
	c.output = addChoice(cmd, "output", "o", "output format, where json has the objects and the proof", formatYAML, formatJSON)
	flags := cmd.Flags()
	flags.StringVar(&c.options.GatewayClass, "gateway-class", "", "write a Gateway of this `CLASS` for each ingress class")
	flags.StringVar(&c.options.Namespace, "gateway-namespace", "", "the `NAMESPACE` of that Gateway (default where most routes are)")
	flags.StringVar(&c.gateway, "gateway", "", "write only what attaches to this existing Gateway, as `NAMESPACE/NAME`")
	flags.StringVar(&c.options.IngressClass, "ingress-class", "", "only the Ingresses of this `CLASS`")
	flags.BoolVar(&c.options.Portable, "portable", false, "take a plain prefix where a pattern differs only in letter case or /apix, and report that")
	flags.BoolVar(&c.options.Experimental, "experimental", false, "allow the fields of the Gateway API's experimental channel")
	flags.BoolVar(&c.options.CoreRedirects, "core-redirects", false, "redirect with 301 or 302, for a controller without 303, 307 and 308, and report that")
	flags.BoolVar(&c.options.Internal, "internal", false, "only the inside can reach the Gateway, so leave open what has an internal class, scheme or entry point")
	flags.StringSliceVar(&c.options.Waive, "waive", nil, "close no rule for this policy, annotation or setting, as the comment on a closed rule names it (`NAME`,...)")
	flags.StringVar(&c.options.DefaultCertificate, "default-certificate", "", "the old controller's Secret for hosts without one, or none if those need no HTTPS (`NAMESPACE/NAME`)")
	flags.StringVar(&c.folder, "output-dir", "", "write a file for each object into this `FOLDER`")
	flags.StringVar(&c.tests, "tests", "", "write route tests that pin the old behaviour to this `FILE`")
	complete(cmd, "gateway-class", cobra.NoFileCompletions)
	complete(cmd, "waive", cobra.NoFileCompletions)
	complete(cmd, "default-certificate", cobra.NoFileCompletions)
	complete(cmd, "gateway-namespace", c.input.completeFrom((*inventory).namespaces))
	complete(cmd, "gateway", c.input.completeFrom((*inventory).gateways))
	complete(cmd, "ingress-class", c.input.completeFrom((*inventory).classes))
	complete(cmd, "output-dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	complete(cmd, "tests", completeFiles("yaml", "yml"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c.choseDialect = flags.Changed("dialect") || flags.Changed("config")
		return c.convert(cmd.Context())
	}
	return cmd
}

func (c *convertCommand) convert(ctx context.Context) (err error) {
	if c.gateway != "" {
		if c.options.Gateway, err = source.ParseListenerName(c.gateway); err != nil {
			return fmt.Errorf("--gateway: %q is not NAMESPACE/NAME", c.gateway)
		}
	}
	converter, err := convert.New(c.options)
	if err != nil && (c.gateway == "") == (c.options.GatewayClass == "") {
		return withHint(err, "pass --gateway-class CLASS or --gateway NAMESPACE/NAME")
	} else if err != nil {
		return err
	}
	var piped bytes.Buffer
	if c.isPart() {
		c.input.piped = io.TeeReader(c.stdin, &piped)
	}
	all, err := c.input.load(ctx, routefeed.To(converter))
	if err != nil {
		return err
	}
	if unknown := (&scopeFlags{class: c.options.IngressClass}).unknown(all); len(unknown) > 0 {
		return errors.New(unknown[0])
	}
	unread, err := c.input.addForeign(ctx, converter, all)
	if err != nil {
		return err
	}
	unread = append(unread, c.addWhole(ctx, converter, &piped)...)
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
	c.mindDialect(all, &result.Proof)
	result.Proof.Doubts = append(result.Proof.Doubts, slices.Compact(unread)...)
	if err := c.write(ctx, result); err != nil || result.Proof.Exact() {
		return err
	}
	return errNo
}

// mindDialect speaks up if Ingresses of ingress-nginx were read by the spec alone, and nobody
// asked for that. Where they have TLS, the output would serve in the clear what that redirects.
func (c *convertCommand) mindDialect(all *inventory, proof *convert.Proof) {
	var routes []*source.IngressValues
	redirects := false
	for _, claim := range all.claims {
		if route := claim.route; controller.IsNginx(route.Entry) && (c.options.IngressClass == "" || c.options.IngressClass == route.Entry.Class) {
			routes, redirects = append(routes, route), redirects || len(route.TLS) > 0
		}
	}
	slices.SortFunc(routes, func(a, b *source.IngressValues) int { return strings.Compare(a.Entry.Class, b.Entry.Class) })
	switch hint := controller.DialectHint(routes); {
	case hint == "" || c.choseDialect:
	case redirects:
		proof.Doubts = append(proof.Doubts, source.Finding{Code: inspect.CodeUnsure, Severity: source.Warning,
			Message: hint + ", with its redirect to HTTPS, and --dialect none by the spec alone"})
	default:
		proof.Notes = append(proof.Notes, hint)
	}
}

func (c *convertCommand) isPart() bool {
	return len(c.input.selectedNamespaces()) > 0 || c.input.selector != ""
}

// addWhole reads what -n and -l leave out, since it may guard the same hosts.
func (c *convertCommand) addWhole(ctx context.Context, converter *convert.Converter, piped io.Reader) (doubts []source.Finding) {
	if !c.isPart() {
		return nil
	}
	whole := *c.input
	whole.allNamespaces, whole.selector, whole.piped = true, "", piped
	all, err := whole.load(ctx, routefeed.To(converter.Whole()))
	if err == nil {
		doubts, err = whole.addForeign(ctx, converter.Whole(), all)
	}
	if err != nil {
		return []source.Finding{{Code: inspect.CodeUnsure, Severity: source.Warning,
			Message: fmt.Sprintf("what -n and -l leave out may share these hosts or guard them, and could not be read: %v", err)}}
	}
	return doubts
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

// byCause groups the differences in which one object loses and gains the same tuning.
func byCause(differences []inspect.Difference) (groups [][]inspect.Difference) {
	places := map[string]int{}
	for _, d := range differences {
		if d.Object == nil && slices.Contains([]inspect.Change{inspect.ChangeFilter, inspect.ChangeTimeout, inspect.ChangeRetry, inspect.ChangeUnread}, d.Change) {
			cause := fmt.Sprintf("%s %q %q", d.Old.Route.Origin.ID(), d.Lost, d.Gained)
			if i, ok := places[cause]; ok {
				groups[i] = append(groups[i], d)
				continue
			}
			places[cause] = len(groups)
		}
		groups = append(groups, []inspect.Difference{d})
	}
	return groups
}

func (c *convertCommand) printProof(result *convert.Result) error {
	p := &result.Proof
	for _, group := range byCause(p.Differences) {
		d := group[0]
		if d.Object != nil {
			c.stderr.Line(term.Yellow.Of(d.Change, ": "), *d.Object)
			continue
		}
		request := d.Request.String()
		if len(group) > 1 {
			request += fmt.Sprintf(", and likewise %s to this %s (-o json lists them)", count(len(group)-1, "other request"), d.Old.Route.Origin.Kind)
		}
		if err := printSides(c.stderr, request, d); err != nil {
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
