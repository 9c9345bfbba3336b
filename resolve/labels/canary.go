package labels

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const (
	canaryAnnotation = "nginx.ingress.kubernetes.io/canary"
	weightAnnotation = "nginx.ingress.kubernetes.io/canary-weight"
	totalAnnotation  = "nginx.ingress.kubernetes.io/canary-weight-total"
)

// canaries joins Ingresses that name two targets with their canary Ingresses.
type canaries struct {
	isPair  func(*source.Origin) bool
	members *resolve.Input[member]
	byPlace *resolve.Index[member]
}

// A member is a primary or a canary Ingress.
type member struct {
	name, class string
	canary      bool
	split       split
	places      []string
}

// A split is the weights of a primary and a canary. Both are 0 if not known.
type split struct{ primary, canary int32 }

func newCanaries(isPair func(*source.Origin) bool) *canaries {
	c := &canaries{isPair: isPair}
	c.members = resolve.NewAdaptedInput(kinds.Ingress, c.member)
	c.byPlace = resolve.NewIndex(c.members, func(m member) []string { return m.places })
	return c
}

func (c *canaries) member(d *source.Draft) (member, bool) {
	m := member{name: d.Origin.Name, class: d.Origin.Annotations.Get(source.ClassAnnotation), canary: isCanary(d.Origin)}
	if !m.canary && !c.isPair(d.Origin) {
		return member{}, false
	}
	if d.Binding != nil {
		m.class = cmp.Or(d.Binding.Class, m.class)
	}
	if m.canary {
		m.split, _ = splitOf(d.Origin) // reported when the canary is resolved
	}
	for i := range d.Routes {
		m.places = append(m.places, place(m.canary, d.Origin.Namespace, m.class, &d.Routes[i]))
	}
	slices.Sort(m.places)
	m.places = slices.Compact(m.places)
	return m, true
}

// place is the key of the canaries or of the primaries that have this route.
func place(canary bool, namespace, class string, route *source.IngressValues) string {
	return source.JoinID(strconv.FormatBool(canary), namespace, class, route.Host, route.Path, strconv.FormatBool(route.Default))
}

// resolve weighs a pair's targets, and drops a canary's routes that have a
// primary. The labels must have replaced the targets already.
func (c *canaries) resolve(o *resolve.Object) {
	if !o.Is(kinds.Ingress) || !isCanary(o.Origin) && !c.isPair(o.Origin) {
		return
	}
	dialect.MarkRead(o, canaryAnnotation, weightAnnotation, totalAnnotation)
	self, _ := c.members.Get(o, o.Origin.Namespace, o.Origin.Name)
	partners := func(route *source.IngressValues) []member {
		return c.byPlace.List(o, place(!self.canary, o.Origin.Namespace, self.class, route))
	}
	if self.canary {
		if _, err := splitOf(o.Origin); err != nil {
			o.Findf(source.Warning, source.CodeInvalid, "metadata.annotations", "%v; until then the targets share the requests equally", err)
		}
		o.Routes = slices.DeleteFunc(o.Routes, func(route source.IngressValues) bool {
			primaries := partners(&route)
			if len(primaries) > 0 {
				o.Findf(source.Note, CodeCanary, route.Field, "served by the Ingress %q, whose labels name both targets", primaries[0].name)
			}
			return len(primaries) > 0
		})
	}
	if !c.isPair(o.Origin) {
		return
	}
	for i := range o.Routes {
		route, weights := &o.Routes[i], self.split // a canary without a primary has its own
		if !self.canary {
			weights = firstSplit(o, route, partners(route))
		}
		if weights != (split{}) && len(route.Targets) == 2 {
			route.Targets[0].Weight, route.Targets[1].Weight = weights.primary, weights.canary
		}
	}
}

func firstSplit(o *resolve.Object, route *source.IngressValues, canaries []member) split {
	if len(canaries) == 0 {
		return split{}
	}
	if len(canaries) > 1 {
		o.Findf(source.Warning, source.CodeAmbiguous, route.Field,
			"both %q and %q are canaries of this path, and only the first counts; delete one", canaries[0].name, canaries[1].name)
	}
	return canaries[0].split
}

func isCanary(origin *source.Origin) bool {
	text, ok := origin.Annotations.Lookup(canaryAnnotation)
	if !ok {
		return false
	}
	canary, _ := strconv.ParseBool(text)
	return canary
}

// splitOf reads a canary's annotations.
func splitOf(origin *source.Origin) (split, error) {
	weightText, ok := origin.Annotations.Lookup(weightAnnotation)
	if !ok {
		return split{}, nil
	}
	totalText := cmp.Or(origin.Annotations.Get(totalAnnotation), "100")
	total, err := strconv.ParseInt(totalText, 10, 32)
	if err != nil || total < 1 {
		return split{}, fmt.Errorf("%s is %q; use a whole number above 0", totalAnnotation, totalText)
	}
	weight, err := strconv.ParseInt(weightText, 10, 32)
	if err != nil || weight < 0 || weight > total {
		return split{}, fmt.Errorf("%s is %q; use a whole number from 0 to %d", weightAnnotation, weightText, total)
	}
	return split{primary: int32(total) - int32(weight), canary: int32(weight)}, nil
}
