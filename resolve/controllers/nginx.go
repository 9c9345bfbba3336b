package controllers

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/kinds"
)

// nginxSettings is a ConfigMap that goes by a name which ingress-nginx's installers give theirs.
type nginxSettings struct {
	name, digest string
	guards       bool
}

var nginxConfigMaps = resolve.NewIndex(resolve.NewInput(kinds.Optional(kinds.ConfigMap), func(m *corev1.ConfigMap) (nginxSettings, bool) {
	if !strings.HasSuffix(m.Name, "ingress-nginx-controller") && m.Name != "nginx-configuration" {
		return nginxSettings{}, false
	}
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(m.Data)), func(key string) bool {
		return key == "allow-snippet-annotations" // which the installers write unasked
	})
	guards := slices.ContainsFunc(keys, func(key string) bool { return foreign.SuggestsGuard(key) || strings.HasPrefix(key, "block-") })
	return nginxSettings{m.Namespace + "/" + m.Name, custom.Digest(m.Data), guards}, len(keys) > 0
}), func(nginxSettings) []string { return []string{""} })

// UnreadNginxSettings returns the resolver named "nginx-settings", for a feed whose
// nginx dialect follows no ConfigMap. It reports one that seems to be the controller's.
func UnreadNginxSettings() resolve.Resolver {
	d := resolve.Description{Name: "nginx-settings", Stage: resolve.StageFinish, Inputs: []resolve.Dependency{nginxConfigMaps}}
	return resolve.New(d, func(o *resolve.Object) error {
		if !o.Is(kinds.Ingress) || !slices.ContainsFunc(o.Routes, func(route source.IngressValues) bool { return route.Decoded }) {
			return nil
		}
		for _, s := range nginxConfigMaps.List(o, "") {
			severity, does := source.Note, "bear on requests"
			if s.guards {
				severity, does = source.Warning, "restrict access"
			}
			o.Findf(severity, source.CodeUnmodelled, "", "ConfigMap %s (content %.4s) may %s, and was not read; if it is the controller's, pass --nginx-configmap %[1]s", s.name, s.digest, does)
		}
		return nil
	})
}
