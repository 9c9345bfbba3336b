package inspect

import (
	"net/url"
	"strconv"

	"github.com/routefeed/routefeed/source"
)

// A door is a scheme and a port that requests come in by.
type door struct {
	secure bool
	port   int32
}

var (
	httpDoor  = door{false, 80}
	httpsDoor = door{true, 443}
)

func doorOf(l *source.Listener) door {
	return door{l.Protocol == source.HTTPS || l.Assumed && l.Port == httpsDoor.port, l.Port}
}

func doorOfURL(u *url.URL) door {
	d := httpDoor
	if u.Scheme == "https" {
		d = httpsDoor
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); err == nil {
		d.port = int32(port)
	}
	return d
}

func (d door) scheme() string {
	if d.secure {
		return "https"
	}
	return "http"
}

func (d door) authority(name string) string {
	if d == httpDoor || d == httpsDoor {
		return name
	}
	return name + ":" + strconv.Itoa(int(d.port))
}
