package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/source"
)

// The codes that [Inspector.Check] adds to those of the feed.
const (
	CodeShadowed     source.Code = "shadowed"      // a rule can never win a request
	CodeRedirectLoop source.Code = "redirect-loop" // a redirect never leads to an answer
	CodeMissingTLS   source.Code = "missing-tls"   // a host has no TLS, though others beside it have
	CodePlainHTTP    source.Code = "plain-http"    // a route beats its Gateway's redirect to HTTPS
)

// Check returns the findings of all objects, and those that take a look at all
// routes together, ordered by file, line and object. Its time grows with the
// number of routes. It fails only if ctx ends.
func (in *Inspector) Check(ctx context.Context) ([]source.Finding, error) {
	s := in.snapshot()
	findings := append([]source.Finding{}, slices.Concat(s.contestFindings(ctx), s.tlsFindings(), s.sharingFindings(), s.streamFindings(), s.bypassFindings(), s.sectionFindings())...)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, report := range s.reports {
		findings = append(findings, report.Findings...)
	}
	s.softenOperated(findings)
	s.softenUnrendered(findings)
	softenUnfilled(findings)
	slices.SortFunc(findings, describe.CompareFindings)
	return slices.Compact(findings), nil
}

// findingOn returns a finding at a route's place.
func findingOn(route *source.IngressValues, severity source.Severity, code source.Code, format string, args ...any) source.Finding {
	return source.Finding{
		Code: code, Severity: severity, Field: route.Field, Message: fmt.Sprintf(format, args...),
		Origin: route.Origin.Ref, File: route.Origin.File, Line: cmp.Or(int(route.Line), route.Origin.Line),
	}
}
