package inspect

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
)

// An error must be true. One that deploying the files may yet mend is a warning.

// softenUnrendered makes warnings of the errors that hang on an object's namespace,
// where that is the default one and something that was not rendered may set another, and
// of the missing backends beside a kustomization, which may rename them.
func (s *snapshot) softenUnrendered(findings []source.Finding) {
	if !slices.ContainsFunc(s.foreign, func(o *foreign.Object) bool { return o.Role == foreign.Unopened || o.Kind == "Kustomization" }) {
		return
	}
	unrendered := map[string]bool{}
	for _, o := range s.foreign {
		if o.Role == foreign.Unopened {
			unrendered[filepath.Dir(o.File)] = true
		}
	}
	for i := range findings {
		f := &findings[i]
		if f.Severity == source.Error && f.Code == source.CodeMissingBackend && unrendered[filepath.Dir(f.File)] {
			f.Severity, f.Message = source.Warning, f.Message+" (unless that changes when its folder is rendered)"
		}
		if f.Severity == source.Error && f.Origin.Namespace == "default" && (f.Code == source.CodeNotPermitted || f.Reason == "NotAllowedByListeners") {
			f.Severity, f.Message = source.Warning, f.Message+" (unless a kustomization gives it another namespace)"
		}
	}
}

// softenOperated makes warnings of the missing Services that an operator may make.
func (s *snapshot) softenOperated(findings []source.Finding) {
	byNamespace := map[string][]*foreign.Object{}
	for _, o := range s.foreign {
		if o.Role == foreign.Other && o.Group != "" {
			byNamespace[o.Namespace] = append(byNamespace[o.Namespace], o)
		}
	}
	if len(byNamespace) == 0 {
		return
	}
	present := map[source.Ref]bool{}
	for _, report := range s.reports {
		present[plainRef(report.Origin.Ref)] = true
	}
	makers := map[source.Problem]*foreign.Object{}
	for _, route := range s.claims {
		for t := range foreign.ServicesOf(route) {
			if t.Invalid == nil || t.Invalid.Code != source.CodeMissingBackend || present[source.Ref{Kind: "Service", Namespace: t.Namespace, Name: t.Name}] {
				continue
			}
			others := byNamespace[t.Namespace]
			if i := slices.IndexFunc(others, func(o *foreign.Object) bool { return o.MayMakeService(t.Name) }); i >= 0 {
				makers[*t.Invalid] = others[i]
			}
		}
	}
	for i := range findings {
		f := &findings[i]
		if o := makers[source.Problem{Code: f.Code, Message: f.Message}]; o != nil {
			f.Severity, f.Message = source.Warning, fmt.Sprintf("%s (unless the operator of %s makes it)", f.Message, o.Ref)
		}
	}
}

var (
	variable = regexp.MustCompile(`\$\{[A-Za-z_]\w*[:}/]`)
	// nginxVariable is what an annotation may well mean as it stands.
	nginxVariable = regexp.MustCompile(`\$\{[a-z_0-9]+\}`)
)

// softenUnfilled makes warnings of the errors in files about a value that Flux or envsubst has yet to fill in.
func softenUnfilled(findings []source.Finding) {
	for i := range findings {
		f := &findings[i]
		text := f.Message
		if strings.HasPrefix(f.Field, "metadata.annotations") {
			text = nginxVariable.ReplaceAllString(text, "")
		}
		if f.Severity == source.Error && f.File != "" && variable.MatchString(text) {
			f.Severity, f.Message = source.Warning, f.Message+" (unless that changes once its variable is filled in, as with --var NAME=VALUE)"
		}
	}
}
