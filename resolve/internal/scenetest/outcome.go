package scenetest

import (
	"strings"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
)

// Findings returns each finding as "name: severity code field reason", where
// name is the object's.
func Findings(f *feedtest.Feed) (lines []string) {
	for _, x := range f.Findings() {
		lines = append(lines, words(x.Origin.Name+":", string(x.Severity), string(x.Code), x.Field, x.Reason))
	}
	return lines
}

// Attached returns each route that an entry serves as "name host entry", where
// entry is a listener's name or a class, and the host of any host is "*".
func Attached(f *feedtest.Feed) (lines []string) {
	for _, route := range f.Claims() {
		if route.Unattached != "" {
			continue
		}
		host, entry := route.Host, ""
		if host == "" {
			host = "*"
		}
		if e := route.Entry; e != nil && e.Listener != nil {
			entry = e.Listener.Name
		} else if e != nil {
			entry = e.Class
		}
		lines = append(lines, words(route.Origin.Name, host, entry))
	}
	return lines
}

// Runs returns how often the resolvers run on an object because of a manifest.
func Runs(f *feedtest.Feed, manifests string) int {
	before := f.Feed.Status().Resolved
	f.Apply(manifests)
	return int(f.Feed.Status().Resolved - before)
}

func words(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// Lines returns the parts of text between semicolons, each after the prefix.
func Lines(prefix, text string) (lines []string) {
	for line := range strings.SplitSeq(text, "; ") {
		if line != "" {
			lines = append(lines, prefix+line)
		}
	}
	return lines
}
