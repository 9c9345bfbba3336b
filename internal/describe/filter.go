package describe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// Filter says what a filter does.
func Filter(f source.Filter) string {
	switch {
	case f.RequestHeaders != nil:
		return "request headers: " + headerFilter(f.RequestHeaders)
	case f.ResponseHeaders != nil:
		return "response headers: " + headerFilter(f.ResponseHeaders)
	case f.Redirect != nil:
		return Redirect(f.Redirect)
	case f.Rewrite != nil:
		return "rewrite" + changes("", f.Rewrite.Host, 0, f.Rewrite.Path)
	case f.Mirror != nil:
		m := f.Mirror
		text := "mirror " + percent(int64(m.Numerator), int64(m.Denominator)) + " to " + Target(&m.Target, "")
		if m.Target.Invalid != nil {
			text += " [" + string(m.Target.Invalid.Code) + "]"
		}
		return text
	case f.CORS != nil:
		return "CORS for " + cmp.Or(strings.Join(f.CORS.AllowOrigins, ", "), "no origin")
	case f.IsGuard():
		return "guard: " + Guard(f)
	case f.Policy != nil:
		return policy(f.Policy)
	}
	return "unknown filter"
}

// Guard says what a guard asks for, and where it is written.
func Guard(f source.Filter) string {
	if f.IsUnread() {
		return f.Extension.String() + " [unread]"
	}
	return policy(f.Policy) + " (" + f.Extension.String() + ")"
}

func policy(p *source.Policy) string {
	if problem := p.Problem(); problem != nil {
		return p.Text + " [" + string(problem.Code) + "]"
	}
	return p.Text
}

// Limits lists a route's timeouts and retries.
func Limits(route *source.IngressValues) (texts []string) {
	if limit := route.Timeouts.Request; limit > 0 {
		texts = append(texts, fmt.Sprint(limit, " for the request"))
	}
	if limit := route.Timeouts.Backend; limit > 0 {
		texts = append(texts, fmt.Sprint(limit, " for each attempt"))
	}
	if route.Retry != nil {
		texts = append(texts, fmt.Sprint("retries: ", route.Retry.Attempts))
	}
	return texts
}

// Redirect says what a redirect changes, and with which status.
func Redirect(r *source.Redirect) string {
	text := "redirect " + strconv.Itoa(r.Status)
	if r.FromScheme != "" {
		text += " from " + r.FromScheme
	}
	return text + changes(r.Scheme, r.Host, r.Port, r.Path)
}

// changes returns " to host h, prefix /p" for the parts that are set.
func changes(scheme, host string, port int32, path *source.PathRewrite) string {
	var parts []string
	if scheme != "" {
		parts = append(parts, scheme)
	}
	if host != "" {
		parts = append(parts, "host "+host)
	}
	if port != 0 {
		parts = append(parts, fmt.Sprint("port ", port))
	}
	switch {
	case path == nil:
	case path.Type == source.RewritePrefix:
		parts = append(parts, "prefix "+cmp.Or(path.Value, "/"))
	case path.Pattern != "":
		parts = append(parts, "path "+path.Value+" from "+path.Pattern)
	default:
		parts = append(parts, "path "+path.Value)
	}
	if len(parts) == 0 {
		return ""
	}
	return " to " + strings.Join(parts, ", ")
}

func headerFilter(f *source.HeaderFilter) string {
	var edits []string
	for _, h := range f.Set {
		edits = append(edits, "set "+h.Name+"="+h.Value)
	}
	for _, h := range f.Add {
		edits = append(edits, "add "+h.Name+"="+h.Value)
	}
	for _, name := range f.Remove {
		edits = append(edits, "remove "+name)
	}
	return cmp.Or(strings.Join(edits, ", "), "no change")
}
