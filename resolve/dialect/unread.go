package dialect

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
)

// reading is what the resolvers have made of an object's annotations.
type reading struct {
	keys []string
	// by are the vocabularies of the dialects that have read the object.
	by []*Vocabulary
}

var readingFact = source.NewAttachment[reading]("annotations")

// MarkRead records that a resolver has applied these annotations of the object,
// or has reported them in a finding. The kit does that for a [Dialect].
func MarkRead(o *resolve.Object, keys ...string) { markRead(o, nil, keys) }

func markRead(o *resolve.Object, by []*Vocabulary, keys []string) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !o.Origin.Annotations.Has(key) })
	if len(keys) > 0 || len(by) > 0 && (hasPrefix(o.Origin.Annotations, by[0].Prefix) || hasPrefix(o.Origin.Annotations, retiredPrefix)) {
		earlier, _ := readingFact.Get(o.Facts)
		readingFact.Set(&o.Facts, reading{slices.Concat(earlier.keys, keys), slices.Concat(earlier.by, by)})
	}
}

func hasPrefix(annotations source.Labels, prefix string) bool {
	for key := range annotations.All() {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// Unread returns the resolver named "annotations", which runs last in every feed.
// Each annotation that bears on requests and that no resolver has read becomes a
// finding, and one that restricts access also a guard that nobody can apply. It
// knows the main controllers and these vocabularies, to which a feed adds those
// of its dialects.
func Unread(more ...Vocabulary) resolve.Resolver {
	vocabularies := slices.Concat(more, known)
	return resolve.New(resolve.Description{Name: "annotations", Stage: math.MaxInt32, Inputs: []resolve.Dependency{wideGuards}}, func(o *resolve.Object) error {
		if slices.ContainsFunc(o.Routes, func(route source.IngressValues) bool { return route.Unattached == "" }) && !selection.Excluded(o) {
			read, _ := readingFact.Get(o.Facts)
			reportUnread(o, o.Origin.Annotations, read, vocabularies)
			reportAskedFor(o, vocabularies)
			addWideGuards(o)
		}
		return nil
	})
}

// reportAskedFor deals with the annotations that a custom resource wants on its
// Ingress. No dialect can read those, so a note on their tuning would help nobody.
func reportAskedFor(o *resolve.Object, vocabularies []Vocabulary) {
	before := len(o.Findings)
	reportUnread(o, o.Annotations, reading{}, vocabularies)
	kept := slices.DeleteFunc(o.Findings[before:], func(f source.Finding) bool { return f.Severity == source.Note })
	o.Findings = o.Findings[:before+len(kept)]
}

const albGroupPrefix = "alb.ingress.kubernetes.io/group."

func reportUnread(o *resolve.Object, annotations source.Labels, read reading, vocabularies []Vocabulary) {
	for key, value := range annotations.All() {
		v, e := classify(key, read.by, vocabularies)
		if e == inert || slices.Contains(read.keys, key) {
			continue
		}
		if decidesReach(key, value) {
			leave(o, key, value, leftover.Shapes)
			continue
		}
		if v == nil {
			if !reportSlip(o, key, vocabularies) && seemsAControllers(key) {
				leave(o, key, value, leftover.MayAffect)
			}
			continue
		}
		if isOff(key, value) && e != unlisted {
			leave(o, key, value, leftover.MayAffect) // the controller's own settings may have it on
			continue
		}
		active, advice := slices.Contains(read.by, v), "check by hand what it does to requests"
		if !active && v.Reader != "" {
			advice = "read it with " + v.Reader
		} else if strings.HasPrefix(key, albGroupPrefix) {
			advice = "read it with the resolver named group"
		}
		successor := successorOf(key, read.by)
		switch field := source.AnnotationField(key); {
		case e == guards:
			message := "this restricts access and is not modelled, so routefeed forwards none of the object's requests, and the controller may refuse some that are shown as served"
			if successor != nil {
				message = "the controller ignores this prefix and lets everybody in, whereas routefeed forwards none of the object's requests; write " + successor.Prefix + key[len(v.Prefix):]
			}
			o.Findf(source.Warning, source.CodeUnmodelled, field, "%s", message)
			checkNetworks(o, key, value)
			guard := unreadGuard(o.Origin, key, value)
			for i := range o.Routes {
				o.Routes[i].AddFilters(guard)
			}
		case successor != nil && successor.effectOf(key[len(v.Prefix):]) != unlisted:
			o.Findf(source.Warning, source.CodeInvalid, field, "the controller ignores this prefix; write %s", successor.Prefix+key[len(v.Prefix):])
		case !active && v.Prefix != retiredPrefix+"/" && o.Routes[0].Decoded && controller.IsNginx(o.Routes[0].Entry): // as charts write them for several
			o.Findf(source.Note, source.CodeUnsupported, field, "this is another controller's, and ingress-nginx ignores it")
		case e == unlisted && reportMisspelling(o, key, v):
		case e == unlisted && active && v.Prefix == Nginx.Prefix: // whose lists are whole
			leave(o, key, value, leftover.MayAffect)
			o.Findf(source.Warning, source.CodeInvalid, field, "the controller has no such annotation, and ignores it; correct or remove it")
		case e == unlisted && (!active || isOff(key, value)):
			leave(o, key, value, leftover.MayAffect)
		case e == routes:
			leave(o, key, value, leftover.Shapes)
			o.Findf(source.Warning, source.CodeUnmodelled, field, "this affects routing but is not modelled, so the controller may route otherwise than shown; %s", advice)
		default:
			leave(o, key, value, bearings[e])
			o.Findf(source.Note, source.CodeUnmodelled, field, "this is not modelled, so the controller may answer otherwise than shown; %s", advice)
		}
	}
}

// classify returns a nil vocabulary for an annotation that is nobody's.
func classify(key string, active []*Vocabulary, others []Vocabulary) (*Vocabulary, effect) {
	owns := func(v *Vocabulary) bool { return strings.HasPrefix(key, v.Prefix) }
	var v *Vocabulary
	if i := slices.IndexFunc(active, owns); i >= 0 {
		v = active[i]
	}
	for i := 0; v == nil && i < len(others); i++ {
		if owns(&others[i]) {
			v = &others[i]
		}
	}
	if v == nil {
		return nil, unlisted
	}
	return v, v.effectOf(key[len(v.Prefix):])
}

var bearings = map[effect]leftover.Bearing{tunes: leftover.Affects, unlisted: leftover.MayAffect}

// isOff reports whether an annotation asks for what usually happens without it.
func isOff(key, value string) bool {
	value = strings.TrimSpace(value)
	return value == "" || strings.EqualFold(value, "false") || strings.HasSuffix(key, "/auth-type") && value == "none"
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(source.JoinID(parts...)))
	return hex.EncodeToString(sum[:8])
}

// unreadGuard tells kinds apart, since a controller reads its annotation on only some.
func unreadGuard(o *source.Origin, key, value string) source.Filter {
	e := source.AnnotationExtension(key)
	kind := o.Kind
	if e.Group == "konghq.com" { // which reads them on all
		kind = "Ingress"
	}
	e.Digest = digest(kind, canonical(value))
	return source.Filter{Extension: &e}
}

// Guards returns an unread guard for each annotation by which one of the main
// controllers restricts access to the object's routes. It is for records that
// have not been through a feed's resolvers.
func Guards(o *source.Origin) (filters []source.Filter) {
	for key, value := range o.Annotations.All() {
		if _, e := classify(key, nil, known); e == guards && !isOff(key, value) {
			filters = append(filters, unreadGuard(o, key, value))
		}
	}
	return filters
}
