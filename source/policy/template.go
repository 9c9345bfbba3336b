package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/source"
)

// A Template is text with variables, spelled as in nginx: "$host" or "${host}". "$$"
// is a dollar sign. The variables are:
//
//   - scheme, request_method, server_port, remote_addr
//   - host, in lower case and without its port, and http_host as it was sent
//   - request_uri, the path and query as sent, and escaped_request_uri, the same for a query
//   - uri, the path as it was matched, and args and is_args for the query
//   - http_NAME, cookie_NAME and arg_NAME, for a header, a cookie and a parameter
//   - 1 to 9, the groups of the route's pattern
//
// A value is never read for variables again, and has no control characters.
type Template string

// Literal returns the template that expands to just the text.
func Literal(text string) Template { return Template(strings.ReplaceAll(text, "$", "$$")) }

type variable func(*source.IngressValues, *source.Request) string

func ofRequest(get func(*source.Request) string) variable {
	return func(_ *source.IngressValues, r *source.Request) string { return get(r) }
}

var variables = map[string]variable{
	"$":                   ofRequest(func(*source.Request) string { return "$" }),
	"scheme":              ofRequest(func(r *source.Request) string { return r.Scheme }),
	"request_method":      ofRequest(func(r *source.Request) string { return r.Method }),
	"server_port":         ofRequest(serverPort),
	"remote_addr":         ofRequest(clientAddress),
	"host":                ofRequest((*source.Request).Hostname),
	"http_host":           ofRequest(func(r *source.Request) string { return r.Host }),
	"request_uri":         ofRequest((*source.Request).URI),
	"escaped_request_uri": ofRequest(func(r *source.Request) string { return strings.ReplaceAll(url.QueryEscape(r.URI()), "+", "%20") }),
	"uri":                 ofRequest(func(r *source.Request) string { return r.Path }),
	"args":                ofRequest(func(r *source.Request) string { return r.Query }),
	"is_args":             ofRequest(func(r *source.Request) string { return "?"[:min(len(r.Query), 1)] }),
}

// synonyms are other names that nginx and its controller have for the variables.
var synonyms = map[string]string{
	"pass_access_scheme": "scheme", "best_http_host": "http_host", "server_name": "host", "binary_remote_addr": "remote_addr",
	"pass_port": "server_port", "pass_server_port": "server_port", "document_uri": "uri", "query_string": "args",
	"req_id": "http_x_request_id", "request_id": "http_x_request_id",
}

func clientAddress(r *source.Request) string {
	if !r.Client.IsValid() {
		return ""
	}
	return r.Client.String()
}

func serverPort(r *source.Request) string {
	if r.Port == 0 {
		if _, port, err := net.SplitHostPort(r.Host); err == nil {
			return port
		}
	}
	return strconv.Itoa(int(cmp.Or(r.Port, source.UsualDoor(r.Scheme == "https").Port)))
}

// variableNamed returns nil for a name that is none.
func variableNamed(name string) variable {
	name = cmp.Or(synonyms[name], name)
	if v, ok := variables[name]; ok {
		return v
	}
	if len(name) == 1 && name[0] >= '1' && name[0] <= '9' {
		return func(route *source.IngressValues, r *source.Request) string {
			if route == nil {
				return ""
			}
			return route.Expand("${"+name+"}", r.Path)
		}
	}
	switch kind, key, _ := strings.Cut(name, "_"); {
	case key == "":
	case kind == "http":
		key = http.CanonicalHeaderKey(strings.ReplaceAll(key, "_", "-"))
		separator := map[bool]string{true: "; ", false: ", "}[key == "Cookie"]
		return ofRequest(func(r *source.Request) string { return strings.Join(r.Header[key], separator) })
	case kind == "cookie":
		return ofRequest(func(r *source.Request) string { return valueIn(strings.Join(r.Header["Cookie"], ";"), ";", key) })
	case kind == "arg":
		return ofRequest(func(r *source.Request) string { return valueIn(r.Query, "&", key) })
	}
	return nil
}

func valueIn(pairs, separator, key string) string {
	for pair := range strings.SplitSeq(pairs, separator) {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, key) {
			return value
		}
	}
	return ""
}

var reference = regexp.MustCompile(`\$(?:\{([^}]*)\}|([$0-9]|\w*))`)

// parts yields each piece of plain text, and the name of the variable after it.
// That is nil at the end.
func (t Template) parts(yield func(text string, name *string) bool) {
	start := 0
	for _, at := range reference.FindAllStringSubmatchIndex(string(t), -1) {
		if !yield(string(t[start:at[0]]), new(string(t[max(at[2], at[4]):max(at[3], at[5])]))) {
			return
		}
		start = at[1]
	}
	yield(string(t[start:]), nil)
}

// Validate reports a control character, or a variable that is not known.
func (t Template) Validate() error {
	if !httpguts.ValidHeaderFieldValue(string(t)) {
		return errors.New("remove its control characters")
	}
	for _, name := range t.parts {
		if name != nil && variableNamed(*name) == nil {
			return fmt.Errorf("the variable $%s is not known", *name)
		}
	}
	return nil
}

// Compile returns [Template.Expand] as a function that parses nothing.
func (t Template) Compile() func(route *source.IngressValues, r *source.Request) string {
	var pieces []variable
	for text, name := range t.parts {
		if text != "" {
			pieces = append(pieces, func(*source.IngressValues, *source.Request) string { return text })
		}
		if name != nil && variableNamed(*name) != nil {
			pieces = append(pieces, variableNamed(*name))
		}
	}
	return func(route *source.IngressValues, r *source.Request) (text string) {
		for _, piece := range pieces {
			text += piece(route, r)
		}
		return text
	}
}

// Expand fills in the variables for a request that has matched route, which may be
// nil. One that is not known is empty.
func (t Template) Expand(route *source.IngressValues, r *source.Request) string {
	return t.Compile()(route, r)
}

var userInfo = regexp.MustCompile(`//[^/]*@`)

// withoutSecrets returns a URL without its user and its query.
func (t Template) withoutSecrets() string {
	text, _, _ := strings.Cut(string(t), "?")
	return userInfo.ReplaceAllString(text, "//")
}
