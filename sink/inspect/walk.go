package inspect

import (
	"cmp"
	"context"
	"encoding/binary"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/sink/inspect/internal/partition"
	"github.com/routefeed/routefeed/source"
)

// A cell is a set of requests for one host that the same rules win.
type cell struct {
	// paths are samples, and values what the requests have beside the path.
	paths   []string
	values  []value
	winners [sides]*rule
}

type value struct {
	subject
	text string
}

// request returns the member of the cell that has one of its paths.
func (c *cell) request(scheme, authority, path string) *http.Request {
	r := &http.Request{Method: http.MethodGet, Host: authority, Header: http.Header{}, URL: &url.URL{Scheme: scheme, Host: authority, RawPath: path}}
	r.URL.Path, _ = url.PathUnescape(path) // it is in normal form
	query := url.Values{}
	for _, v := range c.values {
		switch v.part {
		case inMethod:
			r.Method = v.text
		case inHeader:
			r.Header[v.name] = []string{v.text}
		case inQuery:
			query.Set(v.name, v.text)
		}
	}
	r.URL.RawQuery = query.Encode()
	return r
}

// A walk splits all requests for one host into cells: by path, and then by one
// subject after another for as long as that can change a winner.
type walk struct {
	fresh string
	// visit must not keep the cell. It returns false to end the walk.
	visit func(*cell) bool
	// beaten, if set, learns that in some cell one rule keeps another from winning.
	beaten func(loser, winner *rule)

	ctx   context.Context
	rules []*rule
	cell  cell
	// seen has the contests for the current paths, since many choices lead to the same.
	seen                map[string]bool
	effort              int
	stopped, incomplete bool
}

// A walk gives up after it has looked at this many contenders beyond the paths.
const (
	baseEffort    = 10_000_000
	effortPerRule = 200
)

// A contender is a rule, by its index, with the tests that are still undecided.
type contender struct {
	index int
	open  []test
}

// run sorts the rules, and reports whether the cells cover all requests.
func (w walk) run(ctx context.Context, rules []*rule) (complete bool) {
	slices.SortFunc(rules, func(a, b *rule) int {
		if a.lane != b.lane {
			return cmp.Compare(a.lane, b.lane)
		}
		if order, _ := source.CompareInEntry(a.IngressValues, b.IngressValues); order != 0 {
			return order
		}
		return compareRoutes(a.IngressValues, b.IngressValues)
	})
	w.ctx, w.rules, w.effort = ctx, rules, baseEffort+effortPerRule*len(rules)
	var uses patternUses
	for i, r := range rules {
		for _, p := range r.paths {
			uses.add(p, i)
		}
	}
	classes, complete := partition.Paths(uses.patterns, w.fresh)
	var contenders []contender
	for _, class := range classes {
		contenders = contenders[:0]
		for _, i := range uses.satisfied(class, func(i int) int { return len(rules[i].paths) }) {
			contenders = append(contenders, contender{i, rules[i].tests})
		}
		w.cell.paths, w.seen = class.Samples, nil
		if w.decide(contenders); w.stopped {
			break
		}
	}
	return complete && !w.incomplete
}

// patternUses lists distinct patterns, each with the indexes of its users.
type patternUses struct {
	patterns []partition.Pattern
	users    [][]int
	indexes  map[partition.Pattern]int
	scratch  []int
}

func (u *patternUses) add(p partition.Pattern, user int) {
	i, ok := u.indexes[p]
	if !ok {
		if u.indexes == nil {
			u.indexes = map[partition.Pattern]int{}
		}
		i = len(u.patterns)
		u.indexes[p], u.patterns, u.users = i, append(u.patterns, p), append(u.users, nil)
	}
	u.users[i] = append(u.users[i], user)
}

// satisfied returns, in order, the users all of whose patterns the class matches.
// The result lasts until the next call.
func (u *patternUses) satisfied(class partition.Class, needs func(user int) int) []int {
	hits := u.scratch[:0]
	for _, i := range class.Matches {
		hits = append(hits, u.users[i]...)
	}
	slices.Sort(hits)
	u.scratch = hits
	users := hits[:0]
	for i := 0; i < len(hits); i++ {
		user := hits[i]
		if last := i + needs(user) - 1; last < len(hits) && hits[last] == user {
			users, i = append(users, user), last
		}
	}
	return users
}

// decide visits the cells of contenders that are ordered by lane and precedence.
// It may overwrite them.
func (w *walk) decide(contenders []contender) {
	if w.stopped = w.stopped || w.ctx.Err() != nil; w.stopped {
		return
	}
	contenders = w.dropBeaten(contenders)
	if i := slices.IndexFunc(contenders, func(c contender) bool { return len(c.open) > 0 }); i >= 0 {
		if !w.repeats(contenders) {
			w.split(contenders, contenders[i].open[0].subject)
		}
		return
	}
	w.cell.winners = [sides]*rule{}
	for _, c := range contenders {
		r := w.rules[c.index]
		if best := &w.cell.winners[r.side]; *best == nil || compareRoutes(r.IngressValues, (*best).IngressValues) < 0 {
			*best = r
		}
	}
	w.stopped = !w.visit(&w.cell)
}

// dropBeaten drops those that come after a rule of their lane that is sure to match.
func (w *walk) dropBeaten(contenders []contender) []contender {
	kept := contenders[:0]
	var sure *rule
	for _, c := range contenders {
		switch r := w.rules[c.index]; {
		case sure == nil || sure.lane != r.lane:
			if kept = append(kept, c); len(c.open) == 0 {
				sure = r
			}
		case w.beaten != nil:
			w.beaten(r, sure)
		}
	}
	return kept
}

func (w *walk) repeats(contenders []contender) bool {
	var key []byte
	for _, c := range contenders {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(c.index)), uint64(len(c.open)))
		for _, t := range c.open {
			key = binary.AppendUvarint(key, uint64(t.number))
		}
	}
	if w.seen[string(key)] {
		return true
	}
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
	w.seen[string(key)] = true
	return false
}

// split decides one subject in each way that the contenders tell apart.
func (w *walk) split(contenders []contender, s subject) {
	var uses patternUses
	var indifferent []contender
	rest := make([][]test, len(contenders))
	for i, c := range contenders {
		if !slices.ContainsFunc(c.open, func(t test) bool { return t.subject == s }) {
			indifferent = append(indifferent, c)
			continue
		}
		for _, t := range c.open {
			if t.subject == s {
				uses.add(t.pattern, i)
			} else {
				rest[i] = append(rest[i], t)
			}
		}
	}
	classes, complete := partition.Values(uses.patterns, s.part == inHeader)
	w.incomplete = w.incomplete || !complete

	outer := w.cell.values
	defer func() { w.cell.values = outer }()
	// First comes the plainest request, which meets none of the tests.
	if s.part == inMethod {
		w.cell.values = append(w.cell.values[:len(outer)], value{s, otherMethod(uses.patterns, w.fresh)})
	}
	w.descend(slices.Clone(indifferent))
	for _, class := range classes {
		if w.stopped {
			return
		}
		next := slices.Clone(indifferent)
		for _, i := range uses.satisfied(class, func(i int) int { return len(contenders[i].open) - len(rest[i]) }) {
			next = append(next, contender{contenders[i].index, rest[i]})
		}
		slices.SortFunc(next, func(a, b contender) int { return cmp.Compare(a.index, b.index) })
		// An empty value is hard to type, and easy to overlook.
		text := class.Samples[0]
		if text == "" && len(class.Samples) > 1 {
			text = class.Samples[1]
		}
		w.cell.values = append(w.cell.values[:len(outer)], value{s, text})
		w.descend(next)
	}
}

func (w *walk) descend(contenders []contender) {
	if w.effort -= 1 + len(contenders); w.effort < 0 {
		w.stopped, w.incomplete = true, true
	}
	w.decide(contenders)
}

func otherMethod(taken []partition.Pattern, fresh string) string {
	for method := range strings.FieldsSeq("GET POST PUT DELETE PATCH HEAD OPTIONS PROPFIND") {
		if !slices.Contains(taken, partition.Pattern{Text: method}) {
			return method
		}
	}
	return strings.ToUpper(fresh)
}
