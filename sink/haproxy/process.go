package haproxy

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

var errNeedsReload = errors.New("the change needs a new config")

// A process is one run of HAProxy, with the plan that it has.
type process struct {
	*plan
	cmd     *exec.Cmd
	socket  string
	serving atomic.Bool
	ended   chan struct{}
	// These say what its config has, and so what cannot be added to.
	loadedSlots, loadedChains, loadedPools int
	loadedFiles                            map[string]string // the digest of each
	// outdated is set once its routes can no longer be changed in place.
	outdated bool
}

func (p *process) alive() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// drain has the process take no more connections, and end with its last request.
func (p *process) drain() {
	p.serving.Store(false)
	// A signal takes its time, in which new connections would get the old routes.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = p.tell(ctx, func(s *session) { s.do("set maxconn frontend routes 0", "") }) // it may have ended
	_ = p.cmd.Process.Signal(drainSignal)
}

// update makes the changes that need no new config. Endpoints change in any case.
func (p *process) update(ctx context.Context, w *world, n *news, logger *slog.Logger) error {
	var changed map[string]*part
	if n.routing && !p.outdated {
		decoded := p.decodes
		changed = p.draft(w, n, logger)
		p.outdated = p.decodes != decoded || p.slots > p.loadedSlots || len(p.chains) > p.loadedChains || len(p.pools)-p.slots > p.loadedPools ||
			n.certificates && !p.hasCertificates(w)
	}
	var pools []*pool
	if n.complete {
		pools = slices.Collect(maps.Values(p.pools))
	} else {
		for _, id := range n.backends {
			pools = append(pools, p.byBackend[id]...)
		}
	}
	if p.outdated {
		pools = slices.DeleteFunc(pools, func(pool *pool) bool { return slices.Contains(p.fresh, pool) })
	} else {
		pools, p.fresh = append(pools, p.fresh...), nil
	}
	lacksCAs := false
	err := p.tell(ctx, func(s *session) {
		for _, pool := range pools {
			servers, cas := pool.wanted(w)
			if _, loaded := p.loadedFiles[cas.name]; cas.name != "" && len(servers) > 0 && !loaded {
				lacksCAs = true
				continue
			}
			s.setServers(pool, servers)
		}
		if !p.outdated && !lacksCAs {
			p.setParts(s, changed)
		}
	})
	if p.outdated = p.outdated || lacksCAs || err != nil; err == nil && (lacksCAs || p.outdated && n.routing) {
		return errNeedsReload
	}
	return err
}

func (p *process) hasCertificates(w *world) bool {
	for name, content := range certificateFiles(w, p.config.Ports) {
		if p.loadedFiles[name] != digest(content) {
			return false
		}
	}
	return true
}

// setServers adds before it removes, so that the pool is never empty in between.
func (s *session) setServers(p *pool, wanted map[string]string) {
	for name, settings := range wanted {
		inUse, known := p.servers[name]
		if !known {
			s.do("add server "+p.name+"/"+name+" "+settings, "New server registered.")
		}
		if p.servers[name] = true; !inUse {
			s.do("enable server "+p.name+"/"+name, "")
		}
	}
	for name, inUse := range p.servers {
		if _, ok := wanted[name]; ok {
			continue
		}
		if p.servers[name] = false; inUse {
			s.do("disable server "+p.name+"/"+name, "")
		}
		// One that still has requests stays until the pool's next change.
		if s.ask("del server "+p.name+"/"+name) == "Server deleted." {
			delete(p.servers, name)
		}
	}
}

// setParts changes the maps line by line, in an order in which a request finds
// either what it would have before or what it will afterwards: a longer key is
// added before a shorter one and deleted after it, a table before what leads to it.
func (p *process) setParts(s *session, changed map[string]*part) {
	before, after := newPart(), newPart()
	for name, next := range changed {
		if old := p.parts[name]; old != nil {
			before.add(old)
		}
		after.add(next)
		keep(p.parts, name, next, len(next.hosts)+len(next.suffixes)+len(next.paths) > 0)
	}
	s.put(pathsFile, before.paths, after.paths)
	s.put(hostsFile, before.hosts, after.hosts)
	if !maps.Equal(before.suffixes, after.suffixes) {
		s.replace(suffixesFile, p.lines(func(p *part) map[string]string { return p.suffixes }))
	}
	s.prune(hostsFile, before.hosts, after.hosts)
	s.prune(pathsFile, before.paths, after.paths)
}

func (p *part) add(other *part) {
	maps.Copy(p.hosts, other.hosts)
	maps.Copy(p.suffixes, other.suffixes)
	maps.Copy(p.paths, other.paths)
}

// differing returns the keys of a whose value is not that in b: those of hosts' own
// tables before those of shared ones, and then the longest first.
func differing(a, b map[string]string) []string {
	var own, shared []string
	for key, value := range a {
		switch {
		case b[key] == value:
		case strings.HasPrefix(key, sharedMark):
			shared = append(shared, key)
		default:
			own = append(own, key)
		}
	}
	slices.SortFunc(own, longestFirst)
	slices.SortFunc(shared, longestFirst)
	return append(own, shared...)
}

func (s *session) put(file string, before, after map[string]string) {
	for _, key := range differing(after, before) {
		verb := "add"
		if _, known := before[key]; known {
			verb = "set"
		}
		s.do(verb+" map "+file+" "+argument(key)+" "+after[key], "")
	}
}

func (s *session) prune(file string, before, after map[string]string) {
	for _, key := range slices.Backward(differing(before, after)) {
		if _, stays := after[key]; !stays {
			s.do("del map "+file+" "+argument(key), "")
		}
	}
}

// replace swaps in all lines of a map at once.
func (s *session) replace(file, lines string) {
	version := "@" + strings.TrimPrefix(s.ask("prepare map "+file), "New version created: ") + " " + file
	for line := range strings.Lines(lines) {
		s.do("add map "+version+" "+argument(strings.TrimSpace(line)), "")
	}
	s.do("commit map "+version, "")
}
