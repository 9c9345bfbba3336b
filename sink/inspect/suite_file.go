package inspect

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/sink/memory"
)

// suiteVersion is the only version of the test file so far.
const suiteVersion = 1

type writtenTest struct {
	Name         string            `json:"name"`
	URL          string            `json:"url"`
	Method       string            `json:"method"`
	Headers      map[string]string `json:"headers"`
	Client       string            `json:"client"`
	Gateway      string            `json:"gateway"`
	IngressClass string            `json:"ingressClass"`

	Backend  string    `json:"backend"`
	Backends yaml.Node `json:"backends"`
	Host     string    `json:"host"`
	Path     string    `json:"path"`
	Redirect string    `json:"redirect"`
	Status   int       `json:"status"`
	Refused  int       `json:"refused"`
	NoRoute  bool      `json:"noRoute"`
}

// ParseSuite reads a test file in YAML or JSON, as docs/reference/formats.md describes it.
// The name is for messages. The error lists every problem with its line; a file
// without tests is one.
func ParseSuite(name string, data []byte) (*Suite, error) {
	documents, err := yamlfile.Documents(name, data)
	if err != nil {
		return nil, err
	}
	p := &suiteParser{file: name}
	for _, document := range documents {
		p.document(document)
	}
	if len(p.tests) == 0 && len(p.errs) == 0 {
		p.fail(0, "the file has no tests; start it with \"version: %d\" and list them under \"tests:\"", suiteVersion)
	}
	if len(p.errs) > 0 {
		return nil, errors.Join(p.errs[:min(len(p.errs), yamlfile.MaxErrors)]...)
	}
	return &Suite{p.tests}, nil
}

type suiteParser struct {
	file  string
	tests []routeTest
	errs  []error
}

func (p *suiteParser) fail(line int, format string, args ...any) {
	p.errs = append(p.errs, &yamlfile.Error{File: p.file, Line: line, Message: fmt.Sprintf(format, args...)})
}

func (p *suiteParser) decode(node *yaml.Node, field string, into any) bool {
	problems := yamlfile.Decode(node, into)
	for _, problem := range problems {
		message := problem.Message
		if at := strings.Trim(field+"."+problem.Field, "."); at != "" {
			message = at + ": " + message
		}
		p.fail(problem.Line, "%s", message)
	}
	return len(problems) == 0
}

func (p *suiteParser) document(root *yaml.Node) {
	var number float64
	switch version := yamlfile.Field(root, "version"); {
	case yamlfile.Field(root, "apiVersion") != nil:
		p.fail(root.Line, "this is a Kubernetes object, whereas a test file starts with \"version: %d\"", suiteVersion)
	case version == nil:
		p.fail(root.Line, "version is missing; a test file starts with \"version: %d\" and has its list under \"tests:\"", suiteVersion)
	case len(yamlfile.Decode(version, &number)) > 0 || number != suiteVersion:
		// The other keys may be right for that version.
		p.fail(version.Line, "version: this program reads version %d, not %q", suiteVersion, version.Value)
	default:
		var file struct {
			Version float64     `json:"version"`
			Tests   []yaml.Node `json:"tests"`
		}
		p.decode(root, "", &file)
		for i := range file.Tests {
			p.test(&file.Tests[i], fmt.Sprintf("tests[%d]", i))
		}
	}
}

func (p *suiteParser) test(node *yaml.Node, field string) {
	var w writtenTest
	if !p.decode(node, field, &w) {
		return
	}
	t := routeTest{name: w.Name, file: p.file, line: node.Line}
	t.expectation = expectation{none: w.NoRoute, refused: w.Refused, redirect: w.Redirect, status: w.Status, host: w.Host, path: w.Path, backends: map[string]float64{}}
	var names []string
	if t.weighted = w.Backends.Kind == yaml.MappingNode; t.weighted && !p.decode(&w.Backends, field+".backends", &t.backends) ||
		!t.weighted && !w.Backends.IsZero() && !p.decode(&w.Backends, field+".backends", &names) {
		return
	}
	if w.Backend != "" {
		names = append(names, w.Backend)
	}
	for _, name := range names {
		t.backends[name] = 1
	}
	for _, err := range []error{t.setRequest(&w), t.validate(w.Backend != "" && !w.Backends.IsZero())} {
		if err != nil {
			p.fail(node.Line, "%s: %v", field, err)
		}
	}
	p.tests = append(p.tests, t)
}

func (t *routeTest) setRequest(w *writtenTest) (err error) {
	if w.URL == "" {
		return errors.New("url is missing")
	}
	var headers []string
	for _, name := range slices.Sorted(maps.Keys(w.Headers)) {
		headers = append(headers, name+": "+w.Headers[name])
	}
	if t.request, err = request.New(w.Method, strings.TrimSpace(w.URL), headers...); err != nil {
		return err
	}
	if err := request.From(t.request, w.Client); err != nil {
		return fmt.Errorf("client: %w", err)
	}
	if w.Gateway != "" {
		if t.scope, err = memory.GatewayScope(w.Gateway); err != nil {
			return fmt.Errorf("gateway: %w", err)
		}
	}
	t.scope.Class = w.IngressClass
	return nil
}

var backendName = regexp.MustCompile(`^([^/:,\s]+/)?[^/:,\s]+(:[^/:,\s]+)?$`)

func (e expectation) validate(bothSpellings bool) error {
	given, total := 0, 0.0
	for _, is := range []bool{e.none, e.refused != 0, e.redirect != "", len(e.backends) > 0, bothSpellings} {
		if is {
			given++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.backends)) {
		weight := e.backends[name]
		if !backendName.MatchString(name) {
			return fmt.Errorf("the backend %q is not [NAMESPACE/]NAME[:PORT]", name)
		}
		if total += weight; weight < 0 || math.IsNaN(total) || math.IsInf(total, 0) {
			return fmt.Errorf("the weight of %q must be a number from 0 up", name)
		}
	}
	switch {
	case given != 1:
		return errors.New("say where the request should go, with exactly one of backend, backends, redirect, refused and \"noRoute: true\"")
	case e.refused != 0 && (e.refused < 400 || e.refused > 599):
		return errors.New("refused takes a status from 400 to 599")
	case len(e.backends) > 0 && total == 0:
		return errors.New("all weights are 0")
	case e.host+e.path != "" && len(e.backends) == 0:
		return errors.New("host and path are what a backend gets, so they need backend or backends")
	case e.path != "" && !strings.HasPrefix(e.path, "/"):
		return fmt.Errorf("the path %q must start with a slash", e.path)
	case e.status != 0 && e.redirect == "":
		return errors.New("status is that of a redirect, so it needs redirect")
	case e.redirect != "" && !request.HasScheme(e.redirect):
		return fmt.Errorf("the redirect %q must be a whole URL, such as https://example.com/path", e.redirect)
	}
	return nil
}
