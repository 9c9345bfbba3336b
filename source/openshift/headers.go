package openshift

import (
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/source"
)

type headerAction struct {
	Name   string `json:"name"`
	Action struct {
		Type string `json:"type"`
		Set  struct {
			Value string `json:"value"`
		} `json:"set"`
	} `json:"action"`
}

func (s *routeSpec) headerFilters(d *source.Draft) (filters []source.Filter) {
	if edits := editsOf(d, "request", s.HTTPHeaders.Actions.Request); edits != nil {
		filters = append(filters, source.Filter{RequestHeaders: edits})
	}
	if edits := editsOf(d, "response", s.HTTPHeaders.Actions.Response); edits != nil {
		filters = append(filters, source.Filter{ResponseHeaders: edits})
	}
	return filters
}

// editsOf removes a header that it cannot set, so that no client's passes for the router's.
func editsOf(d *source.Draft, side string, actions []headerAction) *source.HeaderFilter {
	if len(actions) == 0 {
		return nil
	}
	edits := &source.HeaderFilter{}
	for i, a := range actions {
		field, value := fmt.Sprintf("spec.httpHeaders.actions.%s[%d]", side, i), a.Action.Set.Value
		switch {
		case !httpguts.ValidHeaderFieldName(a.Name):
			d.Findf(source.Error, source.CodeInvalid, field, "%q is no header name", a.Name)
		case a.Action.Type == "Set" && httpguts.ValidHeaderFieldValue(value) && !strings.Contains(strings.ReplaceAll(value, "%%", ""), "%"):
			edits.Set = append(edits.Set, source.Header{Name: a.Name, Value: strings.ReplaceAll(value, "%%", "%")})
		case a.Action.Type != "Delete":
			d.Findf(source.Warning, source.CodeUnsupported, field, "only Delete, and Set with plain text, are modelled, so the header is removed")
			fallthrough
		default:
			edits.Remove = append(edits.Remove, a.Name)
		}
	}
	return edits
}
