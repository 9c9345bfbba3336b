package inspect

import (
	"net/url"
	"strconv"

	"github.com/routefeed/routefeed/source"
)

var httpDoor, httpsDoor = source.UsualDoor(false), source.UsualDoor(true)

func doorOfURL(u *url.URL) source.Door {
	d := source.UsualDoor(u.Scheme == "https")
	if port, err := strconv.ParseUint(u.Port(), 10, 16); err == nil {
		d.Port = int32(port)
	}
	return d
}
