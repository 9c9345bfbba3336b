package dialect

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/internal/spelling"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

func leave(o *resolve.Object, key, value string, b leftover.Bearing) {
	earlier, _ := leftover.Fact.Get(o.Facts)
	leftover.Fact.Set(&o.Facts, append(slices.Clip(earlier), leftover.Setting{Key: key, Digest: digest(strings.TrimSpace(value)), Bearing: b}))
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
	meant := slipFor(key, vocabularies)
	if meant != "" {
		o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "no known controller reads this, so it has no effect; did you mean %s?", meant)
	}
	return meant != ""
}

// slipFor returns the key that was meant, or "".
func slipFor(key string, vocabularies []Vocabulary) string {
	if class := "kubernetes.io/ingress.class"; key != class && spelling.Near(key, class, 2) {
		return class
	}
	prefix, name, _ := strings.Cut(key, "/")
	for i := range vocabularies {
		domain := strings.TrimSuffix(vocabularies[i].Prefix, "/")
		if rest, ok := strings.CutPrefix(key, domain+"."); ok && name == "" { // a dot for the slash
			return domain + "/" + rest
		}
		// A short prefix is near too many that are somebody else's.
		if v := &vocabularies[i]; spelling.Near(prefix+"/", v.Prefix, min(len(v.Prefix)/10, 2)) || isReordered(prefix+"/", v.Prefix) ||
			lacksAWord(prefix+"/", v.Prefix) && v.effectOf(name) != unlisted {
			return v.Prefix + name
		}
	}
	return ""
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

// lacksAWord is true of "nginx.kubernetes.io/" and "nginx.ingress.io/".
func lacksAWord(prefix, meant string) bool {
	words := strings.Split(meant, ".")
	for i := 1; i < len(words)-1 && len(words) > 3; i++ {
		if prefix == strings.Join(slices.Delete(slices.Clone(words), i, i+1), ".") {
			return true
		}
	}
	return false
}

// checkNetworks warns of a malformed address list in a guard that no dialect has read.
func checkNetworks(o *resolve.Object, key, value string) {
	if !strings.HasSuffix(key, "-source-range") && !strings.HasSuffix(key, "/inbound-cidrs") {
		return
	}
	for entry := range strings.SplitSeq(value, ",") {
		// HAProxy Ingress takes exceptions.
		if entry = strings.TrimPrefix(strings.TrimSpace(entry), "!"); entry != "" {
			if _, err := source.ParseNetwork(entry); err != nil {
				o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "%v; part the entries with commas", err)
				return
			}
		}
	}
}

// canonical drops from a value the spacing of JSON, and the order of a list of networks.
func canonical(value string) string {
	value = strings.TrimSpace(value)
	var decoded any
	if strings.IndexAny(value, "[{") == 0 && json.Unmarshal([]byte(value), &decoded) == nil {
		text, _ := json.Marshal(decoded) // it came as JSON
		return string(text)
	}
	entries := strings.Split(value, ",")
	for i := range entries {
		entries[i] = strings.TrimSpace(entries[i])
		if _, err := source.ParseNetwork(entries[i]); err != nil {
			return value
		}
	}
	slices.Sort(entries)
	return strings.Join(entries, ",")
}

// reportMisspelling warns of a name that its vocabulary lacks, but nearly has. It
// reports whether the name is sure to have no effect.
func reportMisspelling(o *resolve.Object, key string, v *Vocabulary) bool {
	edits := 2
	if len(v.Inert) == 0 { // the lists are not whole, so a name that is less near may well exist
		edits = 1
	}
	name := key[len(v.Prefix):]
	meant := spelling.Suggest(name, slices.Concat(v.Guard, v.Route, v.Tune, v.Inert))
	if meant == "" || !spelling.Near(name, meant, edits) || edits == 1 && strings.HasSuffix(meant, "*") {
		return false
	}
	o.Findf(source.Warning, source.CodeInvalid, source.AnnotationField(key), "the controller has no such annotation, and ignores it; did you mean %s?", strings.TrimSuffix(meant, "*"))
	return len(v.Inert) > 0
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
