package haproxy

import (
	"errors"
	"fmt"

	"github.com/routefeed/routefeed/source"
)

// maxConditions keeps a rule within the 64 words of a config's line.
const maxConditions = 48

func hasNoConditions(route *source.IngressValues) bool {
	return route.PathType != source.PathRegexp && route.Method == "" && len(route.Headers)+len(route.Query) == 0 &&
		(route.GRPC == nil || route.GRPC.Service+route.GRPC.Method == "")
}

// conditionsOf returns the ACLs that a request must meet beyond the route's key, given
// the sample for its path. An error says why some are left out.
func conditionsOf(route *source.IngressValues, path string) (acls []string, err error) {
	add := func(sample string, p source.Predicate, ascii bool) {
		pattern, problem := `\A`+exactly(p.Value)+`\z`, error(nil)
		if p.Regexp {
			pattern, problem = wholly(p.Value, ascii)
		} else if len(p.Value) > maxPattern {
			problem = errors.New("a match on a value of this length")
		}
		if problem != nil {
			err = problem
		} else {
			acls = append(acls, quote(sample)+" -m reg "+quote(pattern))
		}
	}
	switch {
	case route.PCRE != "":
		err = errors.New("patterns beyond RE2")
		add(path, source.Predicate{Value: route.PathPattern(), Regexp: true}, true)
	case route.PathType == source.PathRegexp && route.Decoded:
		add(path+",url_dec", source.Predicate{Value: route.PathPattern(), Regexp: true}, false)
	case route.PathType == source.PathRegexp:
		add(path, source.Predicate{Value: route.Path, Regexp: true}, true)
	}
	if route.Method != "" {
		add("method", source.Predicate{Value: route.Method}, true)
	}
	if g := route.GRPC; g != nil && g.Service+g.Method != "" {
		add(path, source.Predicate{Value: "/[^/]+/[^/]+", Regexp: true}, true)
		for i, part := range [...]string{g.Service, g.Method} {
			if part != "" {
				add(fmt.Sprintf("%s,field(%d,/)", path, i+2), source.Predicate{Value: part, Regexp: g.Regexp}, true)
			}
		}
	}
	for _, p := range route.Headers {
		if isWord(p.Name) {
			add("req.fhdr("+p.Name+",1)", p, false)
		} else {
			err = fmt.Errorf("a match on the header %q", p.Name)
		}
	}
	for _, p := range route.Query {
		if len(p.Name) > 256 {
			err = errors.New("a match on a parameter with a name of this length")
			continue
		}
		first := firstParameter(p.Name)
		acls = append(acls, "query -m reg "+quote(first))
		add("query,regsub('"+first+`','\1'),url_dec(1)`, p, false)
	}
	if len(acls) > maxConditions {
		return acls[:maxConditions], errors.New("this many conditions")
	}
	return acls, err
}

// firstParameter returns a pattern for a query whose group is a parameter's first
// value. HAProxy's own url_param does not decode names, and splits at semicolons.
func firstParameter(name string) string {
	pattern := ""
	for _, c := range []byte(name) {
		plain := exactly(string([]byte{c})) + "|"
		switch c {
		case ' ':
			plain = `\x2b|`
		case '+', '&', '=':
			plain = ""
		}
		pattern += fmt.Sprintf("(?:%s(?i:%%%02x))", plain, c)
	}
	return `\A(?:.*?&)??` + pattern + `(?:=|(?=&|\z))([^&]*).*`
}
