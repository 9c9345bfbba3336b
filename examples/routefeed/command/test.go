package command

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

type testCommand struct {
	*app
	input  *input
	output *choice
}

func newTestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Check that requests go where a file says",
		Long: `Run the route tests in the files against manifests or a cluster. No request is
sent. The exit code is 0 if all pass, 1 if any fails and 2 on an error. A file
looks like this:

  version: 1
  tests:
    - url: https://shop.example.com/cart/42
      backends: {cart: 90, cart-canary: 10}
      path: /v2/carts/42
    - url: https://shop.example.com/cart
      headers: {X-Canary: always}
      backend: shop/cart-canary:80
    - url: http://shop.example.com/
      redirect: https://shop.example.com/
    - url: https://unknown.example.com/
      noRoute: true`,
		Example: `  routefeed test routes.test.yaml -f deploy/
  kustomize build overlays/prod | routefeed test routes.test.yaml -f - -o github`,
		Args: func(cmd *cobra.Command, args []string) error {
			return arguments("FILE")(cmd, args[:min(len(args), 1)])
		},
		ValidArgsFunction: completeFiles("yaml", "yml", "json"),
	}
	c := &testCommand{app: a, input: a.addInput(cmd), output: addOutput(cmd, formatText, formatGitHub)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.test(cmd.Context(), args) }
	return cmd
}

func (c *testCommand) test(ctx context.Context, files []string) error {
	suites, errs := make([]*inspect.Suite, len(files)), make([]error, len(files))
	for i, file := range files {
		suites[i], errs[i] = c.readSuite(file)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	inspector, all, err := c.input.inspect(ctx)
	if err != nil {
		return err
	}
	c.printSomeFindings(all.findings, c.output)
	var report struct {
		Passed int                  `json:"passed"`
		Failed int                  `json:"failed"`
		Tests  []inspect.TestResult `json:"tests"`
	}
	for _, suite := range suites {
		report.Tests = append(report.Tests, inspector.Test(suite)...)
	}
	for _, result := range report.Tests {
		if result.Passed {
			report.Passed++
		} else {
			report.Failed++
		}
	}
	if c.output.structured() {
		err = c.printData(c.output, report)
	} else {
		err = c.print(report.Tests, report.Failed)
	}
	if err == nil && report.Failed > 0 {
		return errNo
	}
	return err
}

func (c *testCommand) readSuite(file string) (*inspect.Suite, error) {
	var data []byte
	var err error
	switch {
	case file != stdinPath:
		data, err = yamlfile.ReadFile(file)
	case slices.Contains(c.input.files, stdinPath):
		err = errors.New("standard input cannot hold both the tests and the manifests")
	default:
		file = stdinName
		data, err = yamlfile.ReadAll(file, c.stdin)
	}
	if err != nil {
		return nil, err
	}
	return inspect.ParseSuite(file, data)
}

// withoutTestFiles drops the findings that say of a file of route tests, which
// may well lie among the manifests, that it is none.
func withoutTestFiles(findings []source.Finding) []source.Finding {
	isSuite := map[string]bool{}
	return slices.DeleteFunc(findings, func(f source.Finding) bool {
		if f.Code != manifest.CodeSkipped {
			return false
		}
		if _, known := isSuite[f.File]; !known {
			isSuite[f.File] = holdsTests(f.File)
		}
		return isSuite[f.File]
	})
}

func holdsTests(file string) bool {
	// A pipe cannot be read again.
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	data, err := yamlfile.ReadFile(file)
	if err == nil {
		_, err = inspect.ParseSuite(file, data)
	}
	return err == nil
}

func (c *testCommand) print(results []inspect.TestResult, failed int) error {
	table := c.stdout.Table()
	for _, r := range results {
		title := term.Join(": ", term.Plain.Of(r.Name), term.Plain.Of(r.Request))
		switch {
		case c.output.value == formatGitHub:
			if !r.Passed {
				c.annotate(source.Error, r.File, r.Line, "route test failed", title.String()+": "+r.Message)
			}
		case !r.Passed:
			table.Row(term.Red.Of("FAIL"), term.Plain.Of(r.File, ":", r.Line, ": ", title))
			table.Row("", r.Message)
			if r.Outcome.Matched {
				table.Row("", term.Faint.Of("by ", describe.Rule(r.Outcome.Route)))
			}
		case c.verbose:
			table.Row(term.Green.Of("ok"), term.Plain.Of(title, " -> ", r.Outcome))
		}
	}
	if failed > 0 {
		table.Row(term.Red.Of(failed, " of ", count(len(results), "test"), " failed."))
	} else {
		table.Row(term.Green.Of(count(len(results), "test"), " passed."))
	}
	return table.Flush()
}
