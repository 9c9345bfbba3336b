package haproxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A plan is what one process of HAProxy is told.
//
// A request's host and port lead to two tables of paths: the host's own, and one
// that it shares with all that fall through to the same broader hosts. The longest
// key of a table that starts "PATH/?" gives a pool to go to, or "CHAIN:POOL", where
// the chain's conditions are tried first, or a chain alone.
type plan struct {
	config *Config
	// parts are by host pattern, and a shared table is one by itself.
	parts map[string]*part
	// chains and pools only grow, so that no name ever changes its meaning.
	chains map[string][]string
	acls   map[string]string
	pools  map[poolID]*pool
	// byBackend has the pools whose servers are a backend's endpoints.
	byBackend map[source.BackendID][]*pool
	// slots counts the pools that do nothing but forward, and so can be declared ahead.
	slots int
	// decodes is set once there is a route that reads paths as nginx does.
	decodes bool
	// fresh has the pools that the process has not been told of.
	fresh []*pool
}

// A part is the lines of the maps that change together.
type part struct{ hosts, suffixes, paths map[string]string }

func newPart() *part {
	return &part{hosts: map[string]string{}, suffixes: map[string]string{}, paths: map[string]string{}}
}

func newPlan(config *Config) *plan {
	return &plan{
		config: config, parts: map[string]*part{}, chains: map[string][]string{}, acls: map[string]string{},
		pools: map[poolID]*pool{}, byBackend: map[source.BackendID][]*pool{},
	}
}

// digest names text by its content, in letters and digits. It is long enough that
// nobody can make a route take the name of another's.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(source.JoinID(parts...)))
	return base32.HexEncoding.EncodeToString(sum[:15])
}

// sharedMark starts the name of a shared table, and of no host.
const sharedMark = "~"

// A draft is the parts of a plan that a batch changes. An empty one is deleted.
type draft struct {
	*plan
	order   *memory.Order
	changed map[string]*part
	// whole is true if no shared table of the plan can be relied on.
	whole  bool
	logger *slog.Logger
}

// draft returns the new form of the parts that the news bear on.
func (p *plan) draft(w *world, n *news, logger *slog.Logger) map[string]*part {
	d := draft{plan: p, changed: map[string]*part{}, whole: n.everyHost, logger: logger}
	hosts, needed := slices.Collect(maps.Keys(n.hosts)), map[string]bool{}
	if n.everyHost {
		hosts = slices.Collect(maps.Keys(w.routes))
	}
	for _, host := range hosts {
		for pattern := range memory.PatternsOver(host) {
			needed[pattern] = true
		}
	}
	d.order = w.order(needed)
	if n.everyHost {
		hosts = d.order.Hosts()
	}
	for _, host := range hosts {
		d.changed[host] = newPart()
		if n.everyHost || w.routes[host] != nil || w.listensFor(host) {
			d.addHost(host)
		}
	}
	if n.everyHost {
		for name := range p.parts {
			if d.changed[name] == nil {
				d.changed[name] = newPart()
			}
		}
	}
	return d.changed
}

func (w *world) listensFor(host string) bool {
	for _, l := range w.listeners {
		if l.Hostname == host {
			return true
		}
	}
	return false
}

func (d *draft) addHost(host string) {
	own := d.changed[host]
	for _, port := range d.config.Ports {
		at := ":" + strconv.Itoa(int(port.Door.Port))
		if host != "" {
			own.hosts[host+at] = d.tablesOf(host, false, port.Door)
		}
		if host == "" || hostname.IsWildcard(host) {
			own.suffixes[strings.TrimPrefix(host, "*")+at] = d.tablesOf(host, true, port.Door)
		}
	}
}

// tablesOf returns the names of the host's own table and of its shared one.
func (d *draft) tablesOf(host string, deep bool, door source.Door) string {
	var own, broader []*memory.Group
	name, apart := memory.StandIn(host, deep), true
	for g := range d.order.Reach(name) {
		switch l := g.Routes[0].Listener(); {
		case l != nil && !opensAt(l, door):
		case g.Host == host:
			own, apart = append(own, g), apart && !g.Routes[len(g.Routes)-1].Default
		default:
			broader = append(broader, g)
			apart = apart && (!g.Ranked || !slices.ContainsFunc(own, func(o *memory.Group) bool { return o.EntryID == g.EntryID }))
		}
	}
	if !apart { // some broader rule may come before one of the host's own
		own, broader = append(own, broader...), nil
	}
	ownName, sharedName := tableName(own), sharedMark+tableName(broader)
	if paths := d.changed[host].paths; len(own) > 0 {
		d.fill(paths, ownName, own)
	}
	if len(broader) > 0 && d.changed[sharedName] == nil && (d.whole || d.parts[sharedName] == nil) {
		d.changed[sharedName] = newPart()
		d.fill(d.changed[sharedName].paths, sharedName, broader)
	}
	return ownName + "+" + sharedName
}

func opensAt(l *source.Listener, door source.Door) bool {
	return (l.Assumed || l.Door().Secure == door.Secure) && (l.Port == 0 || l.Port == door.Port)
}

func tableName(groups []*memory.Group) string {
	if len(groups) == 0 {
		return "-"
	}
	var parts []string
	for _, g := range groups {
		parts = append(parts, g.EntryID, g.Host, strconv.FormatBool(g.AnyDepth))
	}
	return digest(parts...)
}

// keyOf returns the start of "PATH/?" that all requests of a route have.
func keyOf(route *source.IngressValues) string {
	switch route.PathType {
	case source.PathExact:
		return route.Path + "/?"
	case source.PathRegexp:
		return "/"
	}
	return strings.TrimSuffix(route.Path, "/") + "/"
}

// fill adds a line for each key of the groups' routes. All requests for which that
// is the longest key have the same rivals.
func (d *draft) fill(paths map[string]string, table string, groups []*memory.Group) {
	byKey := map[string][]*source.IngressValues{}
	for _, g := range groups {
		for _, route := range g.Routes {
			key := keyOf(route)
			byKey[key] = append(byKey[key], route)
			if key == "/" || !needsScreen(route) {
				continue
			}
			decoded := keyOf(decodedTwin(route))
			guard := digest(decoded)
			paths[table+guardMark+key], paths[table+guardMark+decoded] = guard, guard
			if decoded != key {
				byKey[decoded] = append(byKey[decoded], route)
			}
		}
	}
	for key := range byKey {
		if _, done := paths[table+key]; done {
			return // for another port
		}
		var rivals []*source.IngressValues
		for i := range len(key) {
			if key[i] == '/' || key[i] == '?' {
				rivals = append(rivals, byKey[key[:i+1]]...)
			}
		}
		paths[table+key] = d.decide(key, rivals)
	}
}

// decide returns the value of a table's line.
func (d *draft) decide(key string, rivals []*source.IngressValues) string {
	rivals, ok := inTurn(rivals)
	if !ok {
		d.logger.Error("HAProxy cannot rank the rules of several entries that share a host, so it refuses their requests; give the sink one class or Gateway", "route", rivals[0].String())
		return refusalPool
	}
	var chain []string
	last := ""
	for _, route := range rivals {
		names, shares := d.declare(route, normalPath), d.sharesOf(route)
		if !strings.HasPrefix(key, keyOf(route)) { // it is a rival by its decoded key
			shares = []share{{noRoutePool, lots}}
		}
		for _, share := range shares {
			switch {
			case share.below < lots:
				chain = append(chain, fmt.Sprintf("%s if %s%s { var(txn.lot) -m int lt %d }", share.pool, inChain, names, share.below))
			case names != "":
				chain = append(chain, share.pool+" if "+inChain+names)
			default:
				last = share.pool
			}
		}
		if needsScreen(route) {
			for _, sample := range [...]string{decodedPath, normalPath} {
				if decoded := d.declare(decodedTwin(route), sample); decoded != names {
					chain = append(chain, noRoutePool+" if "+inChain+decoded)
				}
			}
		}
	}
	if len(chain) == 0 {
		return last
	}
	name := chainMark + digest(chain...)
	d.chains[name] = chain
	return strings.TrimSuffix(name+":"+last, ":")
}

// declare returns the names of the ACLs for a route's conditions, each after a space.
func (d *draft) declare(route *source.IngressValues, path string) (names string) {
	conditions, _ := conditionsOf(route, path) // if some are missing, the route refuses more
	for _, condition := range conditions {
		name := "a" + digest(condition)
		d.acls[name], names = condition, names+" "+name
	}
	return names
}

// The name of a chain starts with chainMark, and that of no pool does. In its lines
// inChain stands for the test of whether a request has come to it.
const (
	chainMark = "c"
	inChain   = "@"
)

// inTurn returns the rivals that can win, in the order in which the first match
// does. It reports false if ranks in one of several entries leave no such order.
func inTurn(rivals []*source.IngressValues) (_ []*source.IngressValues, ok bool) {
	if len(rivals) == 1 {
		return rivals, true
	}
	by := func(compare func(a, b *source.IngressValues) (int, source.Criterion)) func(a, b *source.IngressValues) int {
		return func(a, b *source.IngressValues) int {
			if order, _ := compare(a, b); order != 0 {
				return order
			}
			return cmp.Compare(a.ItemID(), b.ItemID())
		}
	}
	untilSure := func(routes []*source.IngressValues) []*source.IngressValues {
		if i := slices.IndexFunc(routes, hasNoConditions); i >= 0 {
			return routes[:i+1]
		}
		return routes
	}
	byEntry := map[string][]*source.IngressValues{}
	for _, route := range rivals {
		id := route.Entry.ItemID()
		byEntry[id] = append(byEntry[id], route)
	}
	rivals, ok = nil, true
	for _, routes := range byEntry {
		slices.SortFunc(routes, by(source.CompareInEntry))
		if routes = untilSure(routes); len(byEntry) == 1 {
			return routes, true
		}
		rivals, ok = append(rivals, routes...), ok && slices.IsSortedFunc(routes, by(source.Compare))
	}
	slices.SortFunc(rivals, by(source.Compare))
	return untilSure(rivals), ok
}

// lots is the number of lots that a request may draw.
const lots = 1_000_000

// A share is a pool that takes the requests whose lot is below a number.
type share struct {
	pool  string
	below int64
}

func (d *draft) sharesOf(route *source.IngressValues) (shares []share) {
	var total, sum int64
	for _, t := range route.Targets {
		total += int64(t.Weight)
	}
	if total == 0 {
		return []share{{d.poolFor(route, nil), lots}}
	}
	for i := range route.Targets {
		if t := &route.Targets[i]; t.Weight > 0 {
			sum += int64(t.Weight)
			shares = append(shares, share{d.poolFor(route, t), sum * lots / total})
		}
	}
	return shares
}
