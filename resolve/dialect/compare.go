package dialect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/source"
)

var hinted = map[foreign.Hint]leftover.Bearing{foreign.Unclear: leftover.MayAffect, foreign.Configures: leftover.Shapes, foreign.Tunes: leftover.Affects, foreign.Restricts: leftover.Restricts}

// LeftoversOf returns what a comparison must not pass over in an object with these facts:
// its leftovers, and the annotations of unknown vendors that are no bookkeeping. Where
// no vocabulary knows a key, its words decide the bearing. That is too weak a ground to
// refuse requests, and too much work for every feed.
func LeftoversOf(o *source.Origin, facts source.Attachments) (all []leftover.Setting) {
	noted, _ := leftover.Fact.Get(facts)
	for _, l := range noted {
		if !o.Annotations.Has(l.Key) {
			all = append(all, l)
		}
	}
	read, _ := readingFact.Get(facts)
	for key, value := range o.Annotations.All() {
		if slices.Contains(read.keys, key) {
			continue
		}
		i := slices.IndexFunc(noted, func(l leftover.Setting) bool { return l.Key == key })
		v, e := classify(key, read.by, known)
		bearing, counts := hinted[foreign.HintOf(key)]
		switch {
		case i >= 0 && (noted[i].Bearing != leftover.MayAffect || v != nil && (e != unlisted || len(v.Inert) > 0)):
			bearing, counts = noted[i].Bearing, true
		case i < 0 && (v != nil || counts && slipFor(key, known) != ""):
			continue
		case isOff(key, value):
			bearing = leftover.MayAffect
		case v == nil && foreign.RestrictsByValue(key, value):
			bearing = leftover.Restricts
		}
		if better, ok := bearingOfValue(key, strings.TrimSpace(value)); ok {
			bearing = better
		}
		// A copy on another kind is dead text for most controllers.
		var kind string
		if bearing == leftover.Restricts || bearing == leftover.Affects && strings.Contains(key, "ingress") {
			kind = o.Kind
		}
		if counts {
			all = append(all, leftover.Setting{Key: key, Digest: digest(kind, canonical(value)), Bearing: bearing})
		}
	}
	return all
}

// evident matches the names of settings whose like on another kind would show in its routes.
// If those are the same without it, it is lost.
var evident = regexp.MustCompile(`^(rewrite-target|rewrites|path-rewrite|backend-path-prefix|app-root|from-to-www-redirect|(permanent|temporal)-redirect|redirect-to|` +
	`server-alias|host-aliases|ssl-passthrough|upstream-vhost|backend-hostname|host-header|set-host|mirror-target|default-backend|custom-http-errors|methods)$`)

// bearingOfValue knows the annotations whose value says more than their key.
func bearingOfValue(key, value string) (leftover.Bearing, bool) {
	switch name := key[strings.Index(key, "/")+1:]; {
	case name == "router.entrypoints":
		isOwn := func(name string) bool {
			return !slices.Contains([]string{"web", "websecure", "http", "https"}, strings.TrimSpace(name))
		}
		return leftover.Restricts, value != "" && slices.ContainsFunc(strings.Split(value, ","), isOwn)
	case name == "enable-global-auth", name == "ssl-redirect" && strings.HasPrefix(key, Nginx.Prefix): // which are on by default
		return leftover.Shapes, value == "false"
	case evident.MatchString(name):
		return leftover.Affects, !isOff(key, value)
	case name == "backend-protocol": // which, like a body of any size, is a Gateway's default
		return leftover.MayAffect, strings.EqualFold(value, "HTTP")
	case name == "proxy-body-size":
		return leftover.Shapes, value == "0"
	case key == "alb.ingress.kubernetes.io/scheme": // whose default this is
		return leftover.MayAffect, value == "internal"
	}
	return "", false
}
