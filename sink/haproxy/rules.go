package haproxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

const deny = "http-request deny deny_status "

// hiddenDots matches a path in which a backend might find a dot segment.
const hiddenDots = `(?i)(/|\x5c|%2f|%5c)(\.|%2e){1,2}(\z|/|\x5c|;|%2f|%5c|%3b)`

// A script collects the rules of a pool. As in [source.Evaluate], all that can end a
// request comes before any edit.
type script struct {
	route            *source.IngressValues
	ports            []Port
	decisions, edits []string
	responses        []string
	ended            bool
	err              error
}

// rulesOf returns what happens to the route's requests for a target, which may be nil,
// and whether any then go on to its endpoints. An error names what HAProxy cannot do.
func rulesOf(route *source.IngressValues, t *source.Target, ports []Port) (rules []string, forwards bool, err error) {
	s := script{route: route, ports: ports}
	s.add(route.Filters)
	if !s.ended && t != nil && t.Reachable() {
		s.add(t.Filters)
	}
	if t == nil || t.Invalid != nil || t.Type != source.TargetService {
		s.end(deny + strconv.Itoa(s.route.Failure()))
	}
	if s.ended {
		return slices.Concat(s.decisions, s.responses), false, s.err
	}
	if limit := min(cmp.Or(route.Timeouts.Backend, route.Timeouts.Request), cmp.Or(route.Timeouts.Request, route.Timeouts.Backend)); limit > 0 {
		s.edits = append(s.edits, fmt.Sprintf("timeout server %dms", min(max(limit.Milliseconds(), 1), 1<<31-1)))
	}
	return slices.Concat(s.decisions, s.edits, s.responses), true, s.err
}

func (s *script) end(rule string) {
	if !s.ended {
		s.decisions, s.ended = append(s.decisions, rule), true
	}
}

func (s *script) add(filters []source.Filter) {
	for _, f := range filters {
		switch {
		case f.ResponseHeaders != nil:
			s.responses = append(s.responses, s.headers("http-after-response", f.ResponseHeaders)...)
		case s.ended:
		case f.IsGuard() && s.admitsAddresses(f.Policy):
		case f.IsGuard():
			s.end(deny + strconv.Itoa(s.route.Failure()))
		case f.Redirect != nil:
			s.redirect(f.Redirect)
		case f.RequestHeaders != nil:
			s.edits = append(s.edits, s.headers("http-request", f.RequestHeaders)...)
		case f.Rewrite != nil:
			s.rewrite(f.Rewrite)
		case f.Mirror != nil, f.Policy != nil: // the findings say that these are skipped
		case f.CORS != nil:
			s.err = errors.New("CORS")
		default:
			s.err = errors.New("this kind of filter")
		}
	}
}

// admitsAddresses adds the rules of an address list, and reports false for any other policy.
func (s *script) admitsAddresses(p *source.Policy) bool {
	list, ok := policy.AddressList.Get(p)
	if !ok {
		return false
	}
	declare := func(networks policy.Networks) (acl string) {
		ranges := strings.Fields(strings.Trim(fmt.Sprint(networks.Ranges()), "[]"))
		acl = "n" + digest(ranges...)
		for line := range slices.Chunk(ranges, maxConditions) {
			s.decisions = append(s.decisions, "acl "+acl+" src "+strings.Join(line, " "))
		}
		return acl
	}
	if !list.Deny.IsZero() {
		acl := declare(list.Deny)
		s.decisions = append(s.decisions, deny+"403 if "+acl)
	}
	if !list.Allow.IsZero() {
		acl := declare(list.Allow)
		s.decisions = append(s.decisions, deny+"403 unless "+acl)
	}
	return true
}

func (s *script) literal(text string) string {
	format, err := literal(text)
	s.err = cmp.Or(s.err, err)
	return format
}

func (s *script) headers(phase string, f *source.HeaderFilter) (rules []string) {
	add := func(action, name string, values ...string) {
		if !isWord(name) {
			s.err = fmt.Errorf("an edit of the header %q", name)
		}
		rule := phase + " " + action + "-header " + name
		for _, value := range values {
			rule += " " + quote(cmp.Or(s.literal(value), "%[str()]"))
		}
		rules = append(rules, rule)
	}
	for _, h := range f.Set {
		add("set", h.Name, h.Value)
	}
	for _, h := range f.Add {
		add("add", h.Name, h.Value)
	}
	for _, name := range f.Remove {
		add("del", name)
	}
	return rules
}

func (s *script) rewrite(r *source.Rewrite) {
	if r.Host != "" {
		s.edits = append(s.edits, "http-request set-header Host "+quote(s.literal(r.Host)))
	}
	if r.Path != nil {
		s.edits = append(append(s.edits, s.newPath(r.Path)...),
			deny+"400 if { var(txn.to) -m reg "+quote(hiddenDots)+" }",
			"http-request set-path %[var(txn.to)]")
	}
}

var groupReference = regexp.MustCompile(`\$\{[0-9]\}|\$\$|\$|[^$]+`)

// newPath returns rules that put the rewritten path in txn.to.
func (s *script) newPath(p *source.PathRewrite) []string {
	const set, path = "http-request set-var-fmt(txn.to) ", "%[var(txn.path)]"
	if p == nil {
		return []string{set + path}
	}
	if strings.ContainsAny(p.Value, " \t?#") {
		s.err = errors.New("a new path that is not escaped")
	}
	var rules []string
	format, only := s.literal(p.Value), ""
	switch p.Type {
	case source.RewriteFull:
	case source.RewritePrefix:
		format = strings.TrimSuffix(format, "/") + "%[var(txn.path),regsub('^" + exactly(strings.TrimSuffix(s.route.Path, "/")) + "','')]"
	case source.RewriteGroups:
		pattern, err := wholly(cmp.Or(p.Pattern, s.route.Path), true)
		s.err = cmp.Or(s.err, err)
		format = groupReference.ReplaceAllStringFunc(format, func(piece string) string {
			switch {
			case piece == "$":
				s.err = errors.New("a reference to a group other than ${0} to ${9}")
			case piece == "$$":
				return "$"
			case piece[0] == '$':
				return "%[var(txn.path),regsub('" + pattern + `','\` + piece[2:3] + "')]"
			}
			return piece
		})
		if p.Pattern != "" {
			rules, only = []string{set + path}, " if { var(txn.path) -m reg "+quote(pattern)+" }"
		} else if s.route.Decoded { // it has matched the decoded path
			rules = []string{deny + "400 unless { var(txn.path) -m reg " + quote(pattern) + " }"}
		}
	default:
		s.err = errors.New("this kind of rewrite")
	}
	return append(rules, set+quote(cmp.Or(format, "/"))+only, set+"/%[var(txn.to)] unless { var(txn.to) -m beg / }")
}

// redirect has a rule for each port, since the location may keep its scheme and number.
func (s *script) redirect(r *source.Redirect) {
	const someHost = "\x00"
	if !slices.Contains([]int{301, 302, 303, 307, 308}, r.Status) {
		s.err = fmt.Errorf("a redirect with the status %d", r.Status)
	}
	s.decisions = append(s.decisions, s.newPath(r.Path)...)
	query := "%[query,regsub('^(.)','?\\1')]"
	if r.Query != nil {
		query = strings.TrimSuffix("?"+s.literal(*r.Query), "?")
	}
	origin := source.Redirect{Scheme: r.Scheme, Host: someHost, Port: r.Port, FromScheme: r.FromScheme, ShowPort: r.ShowPort, NoPort: r.NoPort}
	host := "%[req.fhdr(host),regsub(':[0-9]*$','')]"
	if r.NoPort {
		host = strings.TrimSuffix(host, "]") + ",lower,rtrim(.)]"
	}
	host = cmp.Or(s.literal(r.Host), host)
	s.decisions = append(s.decisions, "http-request set-var-fmt(txn.to) "+quote("%[var(txn.to)]"+query))
	if r.TrimSlash {
		s.decisions = append(s.decisions, "http-request set-var(txn.to) "+quote("var(txn.to),regsub(/$,)"))
	}
	for _, p := range s.ports {
		if location, ok := origin.Location(s.route, &url.URL{Scheme: p.Door.Scheme(), Host: ":" + strconv.Itoa(int(p.Door.Port))}, ""); ok {
			scheme, port, _ := strings.Cut(location, someHost)
			s.decisions = append(s.decisions, fmt.Sprintf("http-request redirect location %s code %d if { so_id %d }",
				quote(s.literal(scheme)+host+port+"%[var(txn.to)]"), r.Status, p.Door.Port))
		}
	}
	s.ended = r.FromScheme == ""
}
