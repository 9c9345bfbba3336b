package haproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/resolve/keypairs"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

func listName(p Port) string { return fmt.Sprintf("certificates-%d.list", p.Door.Port) }

// certificateFiles returns a list for each port with TLS, and the files that it names.
func certificateFiles(w *world, ports []Port) map[string]string {
	files := map[string]string{}
	keys := slices.SortedFunc(maps.Keys(w.certificates), func(a, b source.Key) int { return strings.Compare(a.ID, b.ID) })
	for _, port := range ports {
		if !port.Door.Secure {
			continue
		}
		var named, others strings.Builder
		for _, key := range keys {
			c := w.certificates[key]
			if l := cmp.Or(c.Entry, &source.Entry{}).Listener; l != nil && !opensAt(l, port.Door) {
				continue
			}
			pem := string(c.PEM())
			name := digest(pem) + ".pem"
			if c.Host == "" {
				// The filter keeps it from taking the names that it is valid for.
				fmt.Fprintf(&others, "%s !*\n", name)
			} else if isWord(strings.TrimPrefix(c.Host, "*.")) {
				fmt.Fprintf(&named, "%s %s\n", name, c.Host)
			}
			files[name] = pem
		}
		// HAProxy shows the first certificate to those who ask for an unknown name.
		files[listName(port)] = others.String() + named.String()
	}
	return files
}

// tlsSettings returns the end of a port's line. Without a certificate for any host,
// the handshake for an unknown name fails.
func tlsSettings(port Port, files map[string]string) string {
	if !port.Door.Secure {
		return ""
	}
	settings := " ssl alpn h2,http/1.1 crt-list " + listName(port)
	if !strings.Contains(files[listName(port)], "!*") {
		settings += " strict-sni"
	}
	return settings
}

// dropRefusedCertificates finds by halves those that HAProxy's library will not load,
// such as one with a short key, so that they hold up nothing else.
func (s *site) dropRefusedCertificates(ctx context.Context, w *world, b *sink.Batch, logger *slog.Logger) (dropped bool) {
	check := func(keys []source.Key) error {
		files := map[string]string{
			configFile: "frontend check\n  timeout client 1s\n  bind abns@check ssl strict-sni crt-list list\n",
		}
		var list strings.Builder
		for i, key := range keys {
			name := fmt.Sprint(i, ".pem")
			files[name] = string(w.certificates[key].PEM())
			list.WriteString(name + " check.invalid\n")
		}
		files["list"] = list.String()
		return s.checkOnly(ctx, files)
	}
	var search func(keys []source.Key)
	search = func(keys []source.Key) {
		switch {
		case len(keys) == 0 || !errors.Is(check(keys), errRefused):
		case len(keys) > 1:
			search(keys[:len(keys)/2])
			search(keys[len(keys)/2:])
		default:
			err := refusedCertificate(w.certificates[keys[0]])
			logger.Error(err.Error())
			b.Fail(keys[0], sink.Permanent(err))
			delete(w.certificates, keys[0])
			dropped = true
		}
	}
	if len(w.certificates) > 0 && check(nil) == nil {
		search(slices.Collect(maps.Keys(w.certificates)))
	}
	return dropped
}

func refusedCertificate(c *keypairs.Certificate) error {
	return fmt.Errorf("HAProxy does not load the certificate in %s; its key or its signature may be too weak", c.Secret)
}
