package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	apicontent "k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// slips warn of what decodes well but is seldom meant, and would otherwise
// change a route without a word. They change nothing.
type slips []source.Finding

func slipsOf(o *object) []source.Finding {
	var s slips
	metadata := yamlfile.Field(o.node, "metadata")
	s.checkName(metadata, "name", validate.Name)
	if !o.watch.ClusterScoped {
		s.checkName(metadata, "namespace", validate.Label)
	}
	if o.check != nil {
		s.checkAnnotations(yamlfile.Field(metadata, "annotations"))
		s.checkLabels(yamlfile.Field(metadata, "labels"))
	}
	// What the fields of other kinds mean is not known here.
	if group := o.watch.Kind.Group; strings.HasSuffix(group, ".k8s.io") {
		if spec := yamlfile.Field(o.node, "spec"); spec != nil {
			s.walk(spec, "spec", append(make([]byte, 0, 128), "spec"...))
		}
	}
	return s
}

func (s *slips) add(field string, node *yaml.Node, format string, args ...any) {
	*s = append(*s, source.Finding{Code: CodeSuspect, Severity: source.Warning, Field: field, Line: node.Line, Message: fmt.Sprintf(format, args...)})
}

func (s *slips) checkName(metadata *yaml.Node, key string, check func(string) error) {
	node := yamlfile.Field(metadata, key)
	if node == nil || node.Value == "" || s.checkText([]byte("metadata."+key), node) {
		return
	}
	if err := check(node.Value); err != nil {
		s.add("metadata."+key, node, "an API server would refuse this: %v", err)
	}
}

func (s *slips) checkAnnotations(annotations *yaml.Node) {
	for _, pair := range pairs(annotations) {
		field := source.AnnotationField(pair[0].Value)
		s.checkForm(field, pair[0], apicontent.IsLabelKey(strings.ToLower(pair[0].Value)))
		s.checkString(field, pair[1])
	}
}

func (s *slips) checkLabels(labels *yaml.Node) {
	for _, pair := range pairs(labels) {
		field := "metadata.labels[" + pair[0].Value + "]"
		if strings.Contains(pair[0].Value, ".ingress.kubernetes.io/") {
			s.add(field, pair[0], "this has no effect as a label; move it to metadata.annotations")
			continue
		}
		s.checkForm(field, pair[0], apicontent.IsLabelKey(pair[0].Value))
		if pair[1].Tag != "!!null" {
			s.checkForm(field, pair[1], apicontent.IsLabelValue(pair[1].Value))
		}
		s.checkString(field, pair[1])
	}
}

// checkForm passes over what has yet to be filled in, since no route hangs on it.
func (s *slips) checkForm(field string, node *yaml.Node, faults []string) {
	if len(faults) > 0 && !strings.Contains(node.Value, "${") && !placeholder.MatchString(node.Value) {
		cause, _, _ := strings.Cut(faults[0], " (e.g.")
		s.add(field, node, "an API server would refuse %.80q: %s", node.Value, cause)
	}
}

// checkString warns of a value that is read as text here, and that kubectl sends as none.
func (s *slips) checkString(field string, node *yaml.Node) {
	var value any
	_ = yamlfile.Decode(node, &value) // it is reported with the object
	switch value.(type) {
	case bool, int64, float64:
		s.add(field, node, "kubectl refuses a value that is no string; write %q", node.Value)
	}
}

// walk visits the value of a key, or an element of that key's list.
func (s *slips) walk(node *yaml.Node, key string, field []byte) {
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode {
			at := append(strconv.AppendInt(append(field, '['), int64(i), 10), ']')
			if key == "rules" && i > 0 && isSplitRule(node.Content[i-1], child) {
				s.add(string(at), child, "this rule has no host and so takes every host; if it is meant for the host above, remove the dash before http")
			}
			s.walk(child, key, at)
		} else if i%2 == 1 {
			name := node.Content[i-1].Value
			s.walk(child, name, append(append(field, '.'), name...))
		}
	}
	if node.Kind != yaml.ScalarNode {
		return
	}
	switch blank := node.Tag == "!!null" && node.Value == ""; key {
	case "host", "hostname", "hostnames", "matches":
		// An empty hostname in a list is invalid, which the adapter reports.
		if blank && (key != "hostnames" || field[len(field)-1] != ']') {
			s.add(string(field), node, "nothing is written here, as after a variable that was not set, so this does not narrow what is matched; fill it in or remove it")
		}
	case "path", "value", "name", "namespace", "secretName":
		s.checkText(field, node)
	case "replacePrefixMatch", "replaceFullPath":
		if !s.checkText(field, node) && captureGroup.MatchString(node.Value) {
			s.add(string(field), node, "%q is plain text here, since the Gateway API has no groups; use a PathPrefix with ReplacePrefixMatch", node.Value)
		}
	}
}

// isSplitRule reports whether two rules of an Ingress are one with a dash too many.
func isSplitRule(above, rule *yaml.Node) bool {
	return rule.Style&yaml.FlowStyle == 0 && index(above, "host") >= 0 && index(above, "http") < 0 && index(rule, "host") < 0 && index(rule, "http") >= 0
}

// placeholder matches those of Helm and of envsubst. Gateways have variables of
// their own, but in lower case.
var placeholder = regexp.MustCompile(`\{\{.*\}\}|\$[{(][A-Z_][A-Z0-9_]*[:})]`)

var captureGroup = regexp.MustCompile(`[$\\][1-9]`)

// checkText reports whether it has found a slip.
func (s *slips) checkText(field []byte, node *yaml.Node) bool {
	// A header or a query parameter may hold a credential.
	quoted := func(format string) string {
		if bytes.HasSuffix(field, []byte(".value")) && !bytes.HasSuffix(field, []byte(".path.value")) {
			return "the value"
		}
		return fmt.Sprintf(format, node.Value)
	}
	switch text := node.Value; {
	case strings.ContainsAny(text, "{$") && placeholder.MatchString(text):
		s.add(string(field), node, "%s holds a placeholder, which is taken as it stands; render the file first, as with `helm template` or envsubst, or pass --var NAME=VALUE", quoted("%q"))
	case strings.ContainsFunc(text, isUnseen):
		s.add(string(field), node, "%s holds a line break or a character that cannot be seen, which counts as a part of it; type the value again", quoted("%+q"))
	default:
		return false
	}
	return true
}

// isUnseen is true of line breaks, of non-breaking spaces and of those without width.
func isUnseen(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }

// dropRepeats keeps the last of a label's or an annotation's values, as Helm and
// kubectl do. Charts often write one twice.
func dropRepeats(object *yaml.Node) (s slips) {
	metadata := yamlfile.Field(object, "metadata")
	for _, at := range [...]struct {
		field string
		node  *yaml.Node
	}{
		{"metadata.labels", yamlfile.Field(metadata, "labels")},
		{"metadata.annotations", yamlfile.Field(metadata, "annotations")},
		{"spec.selector", yamlfile.Field(yamlfile.Field(object, "spec"), "selector")},
	} {
		if !isMapping(at.node) || len(at.node.Content) <= 2 {
			continue
		}
		places := make(map[string]int)
		kept := make([]*yaml.Node, 0, len(at.node.Content))
		for pair := range slices.Chunk(at.node.Content, 2) {
			i, repeated := places[pair[0].Value]
			if !repeated {
				places[pair[0].Value], kept = len(kept), append(kept, pair...)
				continue
			}
			if kept[i+1].Value != pair[1].Value {
				s.add(at.field+"["+pair[0].Value+"]", pair[0], "is also set on line %d, to another value; the last counts, so remove one of the two", kept[i].Line)
			}
			copy(kept[i:], pair)
		}
		at.node.Content = kept
	}
	return s
}
