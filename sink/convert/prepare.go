package convert

import (
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
)

// A surrounding is what all routes of one object get before they are written.
type surrounding struct {
	guards []source.Filter
	// toHTTPS is nil if plain requests are served, and secure is true if HTTPS is.
	toHTTPS *source.Redirect
	secure  bool
}

// prepare puts into copies of the routes what holds for them and no filter says, so that
// the output and its proof cannot overlook it.
func (in *input) prepare(c *class) {
	known := map[*source.Origin]*surrounding{}
	changes := c.changes
	c.changes = make([]sink.Change, 0, len(changes))
	for _, change := range changes {
		route := source.RouteOf(change.New)
		s := known[route.Origin]
		if s == nil {
			s = in.surroundingOf(route)
			known[route.Origin] = s
		}
		var guards []source.Filter
		if len(route.Targets) > 0 {
			guards = slices.Concat(in.policiesOn(route), s.guards, in.forwardedClients(route))
			in.doubtServiceSettings(route)
		}
		switch item := change.New.(type) {
		case *source.StreamRoute:
			stream := *item
			stream.Filters, change.New = append(guards, stream.Filters...), &stream
		case *source.IngressValues:
			change.New = in.prepared(item, s, guards)
		}
		c.add(change)
	}
	for _, change := range changes {
		if change.Winner != nil {
			in.doubtLoser(source.RouteOf(change.New), source.RouteOf(change.Winner))
		}
	}
}

func (in *input) prepared(route *source.IngressValues, s *surrounding, guards []source.Filter) *source.IngressValues {
	var usual policy.Upstream
	var hasUsual bool
	if report := in.reports[route.Origin.Ref]; report != nil {
		usual, hasUsual = dialect.UsualUpstream.Get(report.Facts)
	}
	idle := func(f source.Filter) bool {
		if waiver, key := unreadWaiver(f); in.waives(waiver) {
			in.settle(route, key)
			return true
		}
		return admitsAll(f) || f.Rewrite != nil && f.Rewrite.Host == "" && keepsPath(route, f.Rewrite.Path) &&
			!slices.ContainsFunc(route.Filters, func(other source.Filter) bool { return other != f && other.Rewrite != nil && other.Rewrite.Path != nil })
	}
	if len(guards) == 0 && s.toHTTPS == nil && !s.secure && !hasUsual && !slices.ContainsFunc(route.Filters, idle) && !slices.ContainsFunc(route.Filters, onlyAnswers) {
		return route
	}
	next := route.Clone()
	next.Filters = slices.DeleteFunc(slices.Concat(guards, next.Filters), idle)
	// A plain filter, as it is written, would not reach what a guard answers.
	if i := slices.IndexFunc(next.Filters, onlyAnswers); i >= 0 && !next.Guarded() {
		h, _ := policy.SetHeaders.Get(next.Filters[i].Policy)
		next.Filters[i] = source.Filter{ResponseHeaders: fixedHeaders(h.Response)}
	}
	if s.toHTTPS != nil {
		next.Filters, in.added[s.toHTTPS] = slices.Insert(next.Filters, 0, source.Filter{Redirect: s.toHTTPS}), true
	}
	if _, covered := route.Certificate(); s.secure && !covered {
		next.TLS = append(slices.Clip(next.TLS), source.TLS{}) // which asks for the default certificate
	}
	if hasUsual {
		next.Filters = withUpstream(next.Filters, func(u *policy.Upstream) { dropUsual(u, &usual) })
	}
	return &next
}

// onlyAnswers reports whether a filter is a policy that just sets fixed headers on answers.
func onlyAnswers(f source.Filter) bool {
	h, ok := policy.SetHeaders.Get(f.Policy)
	return ok && !f.IsDefault() && len(h.Response) > 0 && len(fixedHeaders(h.Response).Remove) == 0 && reflect.DeepEqual(h, policy.Headers{Response: h.Response})
}

// withUpstream returns the filters with an edit to how they ask to reach backends.
func withUpstream(filters []source.Filter, edit func(*policy.Upstream)) (edited []source.Filter) {
	for _, f := range filters {
		if u, ok := policy.Forwarding.Get(f.Policy); ok && !f.IsDefault() {
			if edit(&u); u == (policy.Upstream{}) {
				continue
			}
			f = policy.Forwarding.Filter(source.Extension{}, u)
		}
		edited = append(edited, f)
	}
	return edited
}

// dropUsual leaves what the object has asked for. A route that only names its backend's
// protocol must not get the controller's usual timeout as a bound on whole requests.
func dropUsual(u, usual *policy.Upstream) {
	dropIf(&u.Timeouts.Connect, usual.Timeouts.Connect)
	dropIf(&u.Timeouts.Send, usual.Timeouts.Send)
	dropIf(&u.Timeouts.Read, usual.Timeouts.Read)
	dropIf(&u.Balancer, usual.Balancer)
	dropIf(&u.HashBy, usual.HashBy)
	dropIf(&u.ClusterIP, usual.ClusterIP)
	dropIf(&u.Failover, usual.Failover)
}

func dropIf[T any](value *T, usual T) {
	if reflect.DeepEqual(*value, usual) {
		*value = *new(T)
	}
}

func (in *input) surroundingOf(route *source.IngressValues) *surrounding {
	var unread []annotation
	if report := in.reports[route.Origin.Ref]; report != nil {
		unread = unreadAnnotations(report)
		caveats, _ := dialect.Caveats.Get(report.Facts)
		for field, text := range caveats {
			in.doubts = append(in.doubts, doubtOn(&source.IngressValues{Origin: route.Origin, Field: field}, "%s", text))
		}
	}
	s := &surrounding{secure: in.options.defaultCertificate() != nil && route.Origin.GroupKind() == kinds.Ingress.Kind}
	for _, d := range in.doorsOf(route, unread) {
		s.guards = append(s.guards, in.guardOf(d))
	}
	lb := in.albs[in.loadBalancerOf(route.Origin)]
	for _, f := range lb.guards { // a feed knows only the groups that annotations name
		if !hasUnread(route.Filters, f) {
			s.guards = append(s.guards, f)
		}
	}
	if port := lb.sslRedirect; port != "" {
		if s.toHTTPS = redirectToHTTPS(); port == number(httpsPort) {
			in.settle(route, albPrefix+"ssl-redirect")
		}
	}
	for _, a := range unread {
		s.secure = s.secure || asksForHTTPS(a)
		// The status differs from one controller to the next, so the doubt about it stays.
		if asksForRedirect.MatchString(a.key) && a.value == "true" && !route.Decoded && (len(route.TLS) > 0 || strings.Contains(a.key, "force")) {
			s.toHTTPS = redirectToHTTPS()
		}
		switch {
		case a.key == albPrefix+"scheme", albUpkeep.MatchString(a.key):
			in.settle(route, a.key)
		case a.key == albPrefix+"listen-ports":
			if in.settle(route, a.key); strings.ContainsAny(usualListenPorts.ReplaceAllString(a.value, ""), "0123456789") {
				in.doubts = append(in.doubts, doubtOn(&source.IngressValues{Origin: route.Origin},
					"it listens on %s, and the output only on the ports 80 and 443; if a firewall guards the other ports, guard its rules", a.value))
			}
		}
	}
	onlyHTTPS := func(cause string) {
		if s.toHTTPS == nil {
			s.toHTTPS = redirectToHTTPS()
			in.doubts = append(in.doubts, doubtOn(&source.IngressValues{Origin: route.Origin},
				"%s has it served only over HTTPS, so the output redirects plain requests there", cause))
		}
	}
	for _, a := range unread {
		if refusesPlainHTTP(a, route.Origin) {
			in.settle(route, a.key)
			onlyHTTPS("the annotation " + a.key)
		}
	}
	if in.listensOnlySecurely(route.Origin) {
		onlyHTTPS("the certificate of its class")
	}
	return s
}

func redirectToHTTPS() *source.Redirect {
	return &source.Redirect{Status: http.StatusMovedPermanently, Scheme: "https", FromScheme: "http", Before: source.PhaseCORS}
}

var (
	secureEntryPoint = regexp.MustCompile(`(?i)secure|https|tls|ssl`)
	usualListenPorts = regexp.MustCompile(`"HTTP"\s*:\s*80\b|"HTTPS"\s*:\s*443\b`)
	asksForRedirect  = regexp.MustCompile(`/((force-)?ssl-redirect|redirect-to-https|http-to-https)$`)
	// namesCertificate matches the annotations for one that the controller or its cloud holds.
	namesCertificate = regexp.MustCompile(`/(managed-certificates|pre-shared-cert|appgw-ssl-certificate|router\.tls\.certresolver)$`)
)

// asksForHTTPS reports whether an annotation has it served, whatever the spec says of TLS.
func asksForHTTPS(a annotation) bool {
	return a.key == albPrefix+"listen-ports" && strings.Contains(a.value, `"HTTPS"`) || namesCertificate.MatchString(a.key) && a.value != "" ||
		namesEntryPoints(a.key) && slices.ContainsFunc(entries(a.value), secureEntryPoint.MatchString)
}

// admitsAll reports whether a filter is an address list with all addresses, as is written
// to lift a controller's own.
func admitsAll(f source.Filter) bool {
	a, ok := policy.AddressList.Get(f.Policy)
	ranges := a.Allow.Ranges()
	return ok && f.Policy.Problem() == nil && a.Deny.IsZero() && len(ranges) == 2 && ranges[0].Bits()+ranges[1].Bits() == 0
}

// refusesPlainHTTP reports whether an annotation keeps plain requests from the backend.
func refusesPlainHTTP(a annotation, o *source.Origin) bool {
	switch a.key {
	case "kubernetes.io/ingress.allow-http":
		return a.value == "false"
	case "traefik.ingress.kubernetes.io/router.tls":
		return a.value == "true"
	case "konghq.com/protocols":
		return a.value == "https"
	case albPrefix + "listen-ports":
		return strings.Contains(a.value, `"HTTPS"`) && !strings.Contains(a.value, `"HTTP"`)
	case albPrefix + "certificate-arn":
		return a.value != "" && !o.Annotations.Has(albPrefix+"listen-ports")
	}
	points := entries(a.value)
	return namesEntryPoints(a.key) && len(points) > 0 && !slices.ContainsFunc(points, func(name string) bool { return !secureEntryPoint.MatchString(name) })
}

// settle notes that an annotation has been dealt with, and so is no doubt of the proof's.
func (in *input) settle(route *source.IngressValues, key string) {
	in.settled[route.Origin.Ref] = append(in.settled[route.Origin.Ref], key)
}

// withoutSettled returns a report without what it says of settled annotations, and of
// paths that controllers differ on, where a dialect has decided those.
func (in *input) withoutSettled(report *sink.Report, byDialect bool) *sink.Report {
	keys := in.settled[report.Origin.Ref]
	if len(keys) == 0 && (!byDialect || len(report.Findings) == 0) {
		return report
	}
	next := *report
	if len(keys) > 0 {
		annotations := maps.Collect(report.Origin.Annotations.All())
		maps.DeleteFunc(annotations, func(key, _ string) bool { return slices.Contains(keys, key) })
		next.Origin = new(*report.Origin)
		next.Origin.Annotations = source.NewLabels(annotations)
	}
	next.Findings = slices.DeleteFunc(slices.Clone(next.Findings), func(f source.Finding) bool {
		return byDialect && f.Code == source.CodeAmbiguous || slices.ContainsFunc(keys, func(key string) bool {
			// One on a Service or on another Ingress is named in the message.
			return f.Field == source.AnnotationField(key) || f.Code == source.CodeUnmodelled && slices.Contains(entries(f.Message), key)
		})
	})
	if leftovers, ok := leftover.Fact.Get(next.Facts); ok {
		leftover.Fact.Set(&next.Facts, slices.DeleteFunc(slices.Clone(leftovers), func(l leftover.Setting) bool { return slices.Contains(keys, l.Key) }))
	}
	return &next
}
