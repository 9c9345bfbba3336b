package extending

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/sinktest"
	"github.com/routefeed/routefeed/source"
)

// A hostList keeps a file that names every routed host, as for a certificate.
type hostList struct {
	file  string
	hosts map[source.Key]string
}

func (l *hostList) Apply(_ context.Context, b *sink.Batch) error {
	if b.Complete {
		l.hosts = map[source.Key]string{}
	}
	for change, route := range b.Routes() {
		if route == nil || route.Host == "" { // deleted, or for any host
			delete(l.hosts, change.Key)
		} else {
			l.hosts[change.Key] = route.Host + "\n"
		}
	}
	lines := slices.Compact(slices.Sorted(maps.Values(l.hosts)))
	if err := os.WriteFile(l.file+".new", []byte(strings.Join(lines, "")), 0o644); err != nil {
		return err // the batch comes again
	}
	return os.Rename(l.file+".new", l.file)
}

func TestHostList(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		list := &hostList{file: filepath.Join(t.TempDir(), "hosts")}
		return sinktest.Subject{Sink: list, State: func() ([]string, error) {
			text, err := os.ReadFile(list.file)
			if os.IsNotExist(err) {
				return nil, nil
			}
			return strings.Fields(string(text)), err
		}}
	})
}
