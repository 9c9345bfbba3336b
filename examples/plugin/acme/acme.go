// Package acme is the dialect of a made-up ingress controller.
package acme

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"example.com/routefeed-plugin/jwt"

	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

// Dialect reads three of the controller's annotations. It only declares the
// others, so an Ingress with allow-countries is refused, and not served to all.
var Dialect = dialect.Dialect{
	Name: "acme",
	Vocabulary: dialect.Vocabulary{
		Prefix: "acme.example.com/",
		Guard:  []string{"jwt", "allow-countries"},
		Route:  []string{"strip-prefix", "pod-port"},
		Tune:   []string{"compress-*"},
		Inert:  []string{"owner"},
	},
	Read: func(ing *dialect.Ingress) error {
		readLogin(ing)
		readPrefix(ing)
		readPodPort(ing)
		return nil
	},
}

// readLogin gives the same policy as a JWTPolicy does, so diff finds the two alike.
func readLogin(ing *dialect.Ingress) {
	text := ing.Annotation("jwt")
	if text == "" {
		return
	}
	var rule jwt.Rule
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&rule); err != nil {
		ing.Refuse("jwt", "it is no rule in JSON: %v", err)
		return
	}
	ing.Add("jwt", jwt.Guard.Filter(ing.From("jwt"), rule))
}

// readPrefix cuts a prefix off the paths that have it, whatever the route matches.
func readPrefix(ing *dialect.Ingress) {
	switch prefix := ing.Annotation("strip-prefix"); {
	case prefix == "":
	case prefix[0] != '/':
		ing.Refuse("strip-prefix", "%q does not start with a slash", prefix)
	default:
		pattern := regexp.QuoteMeta(strings.TrimSuffix(prefix, "/")) + "(/.*)?"
		path := &source.PathRewrite{Type: source.RewriteGroups, Pattern: pattern, Value: "${1}"}
		ing.Add("strip-prefix", source.Filter{Rewrite: &source.Rewrite{Path: path}})
	}
}

// readPodPort has every backend name its port by the pods' number.
func readPodPort(ing *dialect.Ingress) {
	text := ing.Annotation("pod-port")
	if text == "" {
		return
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		ing.Refuse("pod-port", "%q is no port", text)
		return
	}
	for t := range ing.Targets() {
		if t.Type == source.TargetService {
			t.Type, t.Port, t.PortName = source.TargetPodPort, int32(port), ""
		}
	}
}
