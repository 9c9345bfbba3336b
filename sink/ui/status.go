package ui

import (
	"net/http"
	"net/url"
	"time"

	"github.com/routefeed/routefeed/sink"
)

// heartbeat bounds the wait for a new revision. The state of sources and sinks
// changes without one.
const heartbeat = 2 * time.Second

// A statusView leaves out the texts of errors, which may hold credentials.
type statusView struct {
	// Revision changes whenever another answer may have.
	Revision string       `json:"revision"`
	Ready    bool         `json:"ready"`
	Leader   bool         `json:"leader"`
	Routes   int          `json:"routes"`
	Sources  []sourceView `json:"sources"`
	Sinks    []sinkView   `json:"sinks"`
}

type sourceView struct {
	Name     string   `json:"name"`
	State    string   `json:"state"`
	Optional bool     `json:"optional,omitempty"`
	Waiting  []string `json:"waiting,omitempty"`
	Objects  int      `json:"objects"`
}

type sinkView struct {
	Name        string        `json:"name"`
	State       string        `json:"state"`
	Remote      bool          `json:"remote,omitempty"`
	LeaderOnly  bool          `json:"leaderOnly,omitempty"`
	Backlog     int           `json:"backlog"`
	Refused     int           `json:"refused"`
	Errors      uint64        `json:"errors"`
	Changes     uint64        `json:"changes"`
	MeanLatency time.Duration `json:"meanLatency"`
}

func (p *Page) answerStatus(r *http.Request, parameters url.Values) (*statusView, error) {
	revision, changed := p.glance()
	if parameters.Get("after") == revision {
		select {
		case <-changed:
		case <-time.After(heartbeat):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
		revision, _ = p.glance()
	}
	status := p.status()
	v := &statusView{Revision: revision, Ready: status.Ready, Leader: status.Leader, Routes: status.Routes, Sources: []sourceView{}, Sinks: []sinkView{}}
	for _, s := range status.Sources {
		v.Sources = append(v.Sources, sourceView{s.Name, sourceState(s), s.Optional, s.Waiting, s.Objects})
	}
	for _, s := range status.Sinks {
		mean := s.Latency.Sum / time.Duration(max(s.Latency.Count, 1))
		v.Sinks = append(v.Sinks, sinkView{s.Name, sinkState(s), s.Remote, s.LeaderOnly, s.Backlog, s.Refused, s.Errors, s.Latency.Count, mean})
	}
	return v, nil
}

func sourceState(s sink.SourceStatus) string {
	switch {
	case s.Error != "" && s.Synced:
		return "stale"
	case s.Error != "":
		return "down"
	case s.Synced:
		return "up"
	}
	return "loading"
}

func sinkState(s sink.SinkStatus) string {
	switch {
	case s.LeaderOnly && !s.Active:
		return "standby"
	case s.Error != "":
		return "failing"
	case !s.Synced:
		return "loading"
	case s.Backlog > 0:
		return "behind"
	}
	return "current"
}
