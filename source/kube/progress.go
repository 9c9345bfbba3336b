package kube

import (
	"slices"
	"sync"

	"github.com/routefeed/routefeed/source"
)

// progress turns the states of all watchers into Complete and Health events.
type progress struct {
	host string
	send func(...source.Event)

	mu       sync.Mutex
	unsynced map[source.Kind][]*watcher
	unserved map[source.Kind]bool // as the feed has been told
	outages  []outage             // oldest first, which is the one reported
}

type outage struct {
	watcher *watcher
	err     error
}

func newProgress(host string, send func(...source.Event)) *progress {
	return &progress{host: host, send: send, unsynced: map[source.Kind][]*watcher{}, unserved: map[source.Kind]bool{}}
}

// expect registers a watcher before any runs.
func (p *progress) expect(w *watcher) { p.unsynced[w.Kind] = append(p.unsynced[w.Kind], w) }

// complete reports whether every kind has been complete.
func (p *progress) complete() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.unsynced) == 0
}

// up records that the feed has all of w's objects and will hear of changes.
func (p *progress) up(w *watcher) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.outageOf(w); i >= 0 {
		p.outages = slices.Delete(p.outages, i, i+1)
		if i == 0 {
			p.report()
		}
	}
	waiting, first := p.unsynced[w.Kind]
	if waiting = slices.DeleteFunc(waiting, func(other *watcher) bool { return other == w }); len(waiting) > 0 {
		p.unsynced[w.Kind] = waiting
		return
	}
	delete(p.unsynced, w.Kind)
	if first || p.unserved[w.Kind] != w.unserved {
		complete := source.Complete(w.Kind)
		complete.Unserved, p.unserved[w.Kind] = w.unserved, w.unserved
		p.send(complete)
	}
}

// down records that w has lost touch.
func (p *progress) down(w *watcher, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := p.outageOf(w)
	if i < 0 {
		i = len(p.outages)
		p.outages = append(p.outages, outage{watcher: w})
	}
	old := p.outages[i].err
	p.outages[i].err = err
	if i == 0 && (old == nil || old.Error() != err.Error()) {
		p.report()
	}
}

func (p *progress) outageOf(w *watcher) int {
	return slices.IndexFunc(p.outages, func(o outage) bool { return o.watcher == w })
}

func (p *progress) report() {
	var err error
	if len(p.outages) > 0 {
		err = atServer(p.host, p.outages[0].err)
	}
	p.send(source.Health(err))
}
