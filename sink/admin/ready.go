package admin

import (
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink"
)

const seeLog = " (see the log)"

func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	status := s.status()
	lines := slices.Concat(sourceLines(status), sinkLines(status))
	if !status.Ready && !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, waiting) }) {
		lines = append(lines, "the feed is not running")
	}
	for i := range lines {
		lines[i] = term.Safe(lines[i])
	}
	if status.Ready {
		reply(w, http.StatusOK, slices.Insert(lines, 0, "ready")...)
	} else {
		reply(w, http.StatusServiceUnavailable, slices.Insert(lines, 0, "not ready")...)
	}
}

const waiting = "waiting for "

func sourceLines(status sink.Status) (lines []string) {
	for _, s := range status.Sources {
		name := "source " + s.Name
		if s.Optional {
			name = "optional " + name
		}
		switch {
		case s.Synced && s.Error == "":
		case s.Synced:
			lines = append(lines, name+" is down, and its last state is served"+seeLog)
		case s.Optional && s.Error != "":
			lines = append(lines, name+" is down, and nothing of it is served"+seeLog)
		case status.Ready:
			lines = append(lines, name+" is not complete yet, and nothing of it is served")
		default:
			if len(s.Waiting) > 0 {
				name += " to list " + strings.Join(s.Waiting, ", ")
			}
			lines = append(lines, waiting+name+failing(s.Error))
		}
	}
	return lines
}

func sinkLines(status sink.Status) (lines []string) {
	for _, s := range status.Sinks {
		switch {
		case !status.Ready && s.Active && !s.Synced && !s.Remote && !s.LeaderOnly:
			lines = append(lines, waiting+"sink "+s.Name+failing(s.Error))
		case s.Error != "":
			lines = append(lines, "sink "+s.Name+" is failing"+seeLog)
		}
	}
	return lines
}

func failing(err string) string {
	if err == "" {
		return ""
	}
	return "; it is failing" + seeLog
}
