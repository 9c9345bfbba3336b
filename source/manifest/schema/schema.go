// Package schema finds what an API server would refuse in manifests of custom
// resources. It runs the server's own code on the schemas and CEL rules of their
// CustomResourceDefinitions.
package schema

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/source"
)

// CodeRejected says that an API server would refuse the whole object.
const CodeRejected source.Code = "rejected"

// A Checker knows some CustomResourceDefinitions. It is safe for concurrent use.
type Checker struct {
	byKind definitionsByKind
	// accepted has the routes that have passed, each as a [passed].
	accepted sync.Map
}

// passed stands for all routes of one shape under some rules; see shapeOf.
type passed struct {
	rules *rules
	shape string
}

// A definitionsByKind compiles a definition when its kind is first met, which takes a while.
type definitionsByKind map[source.Kind]func(version string) (*rules, error)

var (
	groupLine = regexp.MustCompile(`(?m)^  group: (\S+)\s*$`)
	kindLine  = regexp.MustCompile(`(?m)^    kind: (\S+)\s*$`)
)

// splitDefinitions takes YAML documents as controller-gen writes them, so that it can
// tell their kinds without parsing megabytes.
func splitDefinitions(definitions []byte) definitionsByKind {
	all := definitionsByKind{}
	for document := range bytes.SplitSeq(definitions, []byte("\n---\n")) {
		head, _, _ := bytes.Cut(document, []byte("\n  versions:"))
		if group, kind := groupLine.FindSubmatch(head), kindLine.FindSubmatch(head); group != nil && kind != nil {
			all[source.Kind{Group: string(group[1]), Kind: string(kind[1])}] = versionsOf(document)
		}
	}
	return all
}

// versionsOf gives the rules of the stored version for one that the definition lacks.
func versionsOf(document []byte) func(string) (*rules, error) {
	all := sync.OnceValues(func() (map[string]func() (*rules, error), error) {
		var crd apiextensionsv1.CustomResourceDefinition
		err := yaml.Unmarshal(document, &crd)
		versions := map[string]func() (*rules, error){}
		for _, v := range crd.Spec.Versions {
			if versions[v.Name] = sync.OnceValues(func() (*rules, error) { return compile(v.Name, v.Schema.OpenAPIV3Schema) }); v.Storage {
				versions[""] = versions[v.Name]
			}
		}
		return versions, err
	})
	return func(version string) (*rules, error) {
		versions, err := all()
		if err != nil {
			return nil, err
		}
		if versions[version] == nil {
			version = ""
		}
		return versions[version]()
	}
}

// Check is a [manifest.Check]. It says nothing of the kinds that it does not know.
func (c *Checker) Check(kind source.Kind, version string, content func() map[string]any) (findings []source.Finding) {
	rulesOf := c.byKind[kind]
	if rulesOf == nil {
		return nil
	}
	r, err := rulesOf(version)
	if err != nil {
		return []source.Finding{{Code: source.CodePluginFailed, Severity: source.Error, Message: fmt.Sprintf("read the schema of %s: %v", kind, err)}}
	}
	if r.version != version { // an older server may take it, so this is no error
		findings = append(findings, source.Finding{Code: CodeRejected, Severity: source.Warning, Field: "apiVersion",
			Message: fmt.Sprintf("an API server with today's CRDs has no version %s of this kind; use %s", version, r.version)})
	}
	object, shape := content(), ""
	if kind.Kind == "HTTPRoute" || kind.Kind == "GRPCRoute" {
		shape = shapeOf(object)
		if _, ok := c.accepted.Load(passed{r, shape}); ok {
			return findings
		}
	}
	errs := r.validate(object)
	if shape != "" && len(errs) == 0 {
		c.accepted.Store(passed{r, shape}, true)
	}
	// The library sums up a choice between schemas without a field, beside the error that has one.
	if isSummary := func(e *field.Error) bool { return e.Field == "<nil>" && e.BadValue == "" }; slices.ContainsFunc(errs, func(e *field.Error) bool { return !isSummary(e) }) {
		errs = slices.DeleteFunc(errs, isSummary)
	}
	for _, e := range errs {
		// The library repeats the field, and for a list all of its value.
		message := strings.TrimPrefix(e.Detail, e.Field+" in body ")
		if e.Type != field.ErrorTypeInvalid {
			message = e.ErrorBody()
		} else if text, ok := e.BadValue.(string); ok && text != "object" && text != "array" {
			message = fmt.Sprintf("%.80q: %s", text, message)
		}
		findings = append(findings, source.Finding{Code: CodeRejected, Severity: source.Error, Field: strings.TrimPrefix(e.Field, "<nil>"),
			Message: "an API server refuses the whole object: " + message})
	}
	slices.SortFunc(findings, func(a, b source.Finding) int { return strings.Compare(a.Field+" "+a.Message, b.Field+" "+b.Message) })
	return findings
}

// rules are those of one version of a kind.
type rules struct {
	version string
	shape   *structural.Structural
	openAPI validation.SchemaValidator
	cel     *cel.Validator
}

func compile(version string, written *apiextensionsv1.JSONSchemaProps) (r *rules, err error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(written, &props, nil); err != nil {
		return nil, err
	}
	delete(props.Properties, "status") // which a server discards
	r = &rules{version: version}
	if r.shape, err = structural.NewStructural(&props); err != nil {
		return nil, err
	}
	r.cel = cel.NewValidator(r.shape, true, celconfig.PerCallLimit)
	r.openAPI, _, err = validation.NewSchemaValidator(&props)
	return r, err
}

// validate takes the server's steps, in its order. It changes object.
func (r *rules) validate(object map[string]any) field.ErrorList {
	pruning.Prune(object, r.shape, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, r.shape)
	defaulting.Default(object, r.shape)
	errs := append(validation.ValidateCustomResource(nil, object, r.openAPI), listtype.ValidateListSetsAndMaps(nil, r.shape, object)...)
	// CEL rules count on the right types and sizes.
	blocking := []field.ErrorType{field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid}
	if slices.ContainsFunc(errs, func(e *field.Error) bool { return slices.Contains(blocking, e.Type) }) {
		return errs
	}
	more, _ := r.cel.Validate(context.Background(), nil, r.shape, object, nil, celconfig.RuntimeCELCostBudget)
	return append(errs, more...)
}

// WithoutEchoes drops the checker's findings on a field of which an adapter has
// said, in better words, that it is invalid. It changes the list.
func WithoutEchoes(findings []source.Finding) []source.Finding {
	type place struct {
		object source.Ref
		field  string
	}
	invalid := map[place]bool{}
	for _, f := range findings {
		if f.Code == source.CodeInvalid && f.Severity == source.Error {
			invalid[place{f.Origin, f.Field}] = true
		}
	}
	return slices.DeleteFunc(findings, func(f source.Finding) bool { return f.Code == CodeRejected && invalid[place{f.Origin, f.Field}] })
}
