package dialect

import (
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// Leftovers is the fact in which [Unread] lists an object's annotations that some
// controller may read, that no resolver has read, and that are not guards.
var Leftovers = source.NewAttachment[[]Leftover]("unreadAnnotations")

// A Leftover is one such annotation.
type Leftover struct {
	Key string `json:"key"`
	// Digest stands for the value.
	Digest  string  `json:"digest"`
	Bearing Bearing `json:"bearing"`
}

// A Bearing says what is known of an annotation's effect on requests.
type Bearing string

// The bearings.
const (
	Affects   Bearing = "affects"    // requests fare otherwise without it
	Shapes    Bearing = "shapes"     // so they do, but another kind may say the same in its spec
	MayAffect Bearing = "may-affect" // it is not listed, or overrides a default that is not known
)

func leave(o *resolve.Object, key, value string, b Bearing) {
	earlier, _ := Leftovers.Get(o.Facts)
	Leftovers.Set(&o.Facts, append(slices.Clip(earlier), Leftover{key, digest(strings.TrimSpace(value)), b}))
}

// decidesReach reports whether an annotation changes from where, or by which scheme, a
// cloud's load balancer can be reached.
func decidesReach(key, value string) bool {
	return slices.Contains([]string{
		"alb.ingress.kubernetes.io/scheme=internet-facing", "appgw.ingress.kubernetes.io/use-private-ip=true", "kubernetes.io/ingress.allow-http=false",
	}, key+"="+strings.TrimSpace(value))
}

// seemsAControllers reports whether a key of no known vocabulary is likely to
// configure a proxy all the same.
func seemsAControllers(key string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return key == "kubernetes.io/ingress.allow-http" || prefix != "ingress.kubernetes.io" && strings.Contains(prefix, "ingress") ||
		slices.Contains([]string{"projectcontour.io", "networking.gke.io", "route.openshift.io", "getambassador.io", "kgateway.dev"}, prefix)
}

// reportSlip warns of a key whose prefix is nearly that of a controller.
func reportSlip(o *resolve.Object, key string, vocabularies []Vocabulary) bool {
	prefix, name, _ := strings.Cut(key, "/")
	for i := range vocabularies {
		// A short prefix is near too many that are somebody else's.
		if v := &vocabularies[i]; yamlfile.Near(prefix+"/", v.Prefix, min(len(v.Prefix)/10, 2)) || isReordered(prefix+"/", v.Prefix) {
			o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "no known controller reads this, so it has no effect; did you mean %s?", v.Prefix+name)
			return true
		}
	}
	return false
}

// isReordered is true of "ingress.nginx.kubernetes.io/" and "nginx.ingress.k8s.io/".
func isReordered(prefix, meant string) bool {
	if !strings.Contains(prefix, "ingress") {
		return false
	}
	words := func(text string) []string {
		return slices.Sorted(strings.FieldsFuncSeq(strings.ReplaceAll(text, "k8s", "kubernetes"), func(r rune) bool { return r == '.' || r == '-' }))
	}
	return slices.Equal(words(prefix), words(meant))
}

// reportMisspelling warns of a name that its vocabulary lacks, but nearly has.
func reportMisspelling(o *resolve.Object, key string, v *Vocabulary) bool {
	if len(v.Inert) == 0 { // the lists are not whole, so the name may well exist
		return false
	}
	name := key[len(v.Prefix):]
	meant := yamlfile.Suggest(name, slices.Concat(v.Guard, v.Route, v.Tune, v.Inert))
	if meant == "" || !yamlfile.Near(name, meant, 2) {
		return false
	}
	o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "the controller has no such annotation, and ignores it; did you mean %s?", strings.TrimSuffix(meant, "*"))
	return true
}

// successorOf returns the active vocabulary whose prefix has replaced the key's.
func successorOf(key string, active []*Vocabulary) *Vocabulary {
	prefix, _, _ := strings.Cut(key, "/")
	for _, v := range active {
		if prefix == retiredPrefix && strings.HasSuffix(v.Prefix, "."+retiredPrefix+"/") {
			return v
		}
	}
	return nil
}

const retiredPrefix = "ingress.kubernetes.io"
