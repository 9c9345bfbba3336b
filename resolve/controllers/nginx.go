package controllers

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// nginxSettings is a ConfigMap that looks like one of ingress-nginx's.
type nginxSettings struct {
	name string
	// flag is the one that would have it read.
	flag string
	// digests has one for each setting that is on.
	digests map[string]string
}

var nginxConfigMaps = resolve.NewIndex(resolve.NewInput(kinds.Optional(kinds.ConfigMap), func(m *corev1.ConfigMap) (nginxSettings, bool) {
	if !nginxNames.MatchString(m.Name) && m.Labels["app.kubernetes.io/name"] != "ingress-nginx" {
		return nginxSettings{}, false
	}
	s := nginxSettings{m.Namespace + "/" + m.Name, settingsFlag, map[string]string{}}
	if protocol := nginxStreams.FindStringSubmatch(m.Name); protocol != nil {
		s.flag = "--nginx-" + protocol[1] + "-services"
	}
	for key, value := range m.Data {
		value = strings.TrimSpace(value)
		isOff := value == "" || value == "false" && nginxGuards.MatchString(key)
		if !isOff && key != "allow-snippet-annotations" { // which the installers write unasked
			s.digests[key] = rawspec.Digest(value)
		}
	}
	return s, len(s.digests) > 0
}), func(nginxSettings) []string { return []string{""} })

const settingsFlag = "--nginx-configmap"

var (
	// nginxStreams also takes the names that the controller's chart gives.
	nginxStreams = regexp.MustCompile(`(?:^|-)(tcp|udp)(?:-services)?$`)
	nginxNames   = regexp.MustCompile(`(ingress-nginx|nginx-ingress)(-\w+)?-controller$|^nginx-configuration$|^(tcp|udp)-services$`)
	nginxGuards  = regexp.MustCompile(`^((white|allow|deny)list-source-range|block-.*|global-auth-url|enable-modsecurity|enable-owasp-.*|(server|location|modsecurity)-snippet)$`)
	// nginxOpenings say who is exempt from the guards, and whose word on a client's address counts.
	nginxOpenings = regexp.MustCompile(`^(global-auth-.*|no-auth-locations|proxy-real-ip-cidr|use-forwarded-headers|enable-real-ip|forwarded-for-header)$`)
)

// UnreadNginxSettings returns the resolver named "nginx-settings". It reports a ConfigMap
// that seems to be ingress-nginx's and is not followed, and puts its guards on that
// controller's routes, unread. The arguments are those that the feed follows, each
// NAMESPACE/NAME or empty: that of the settings, and those of the TCP and UDP ports.
func UnreadNginxSettings(settings string, streams ...string) resolve.Resolver {
	d := resolve.Description{Name: "nginx-settings", Stage: resolve.StageFinish, Inputs: []resolve.Dependency{nginxConfigMaps}}
	return resolve.New(d, func(o *resolve.Object) error {
		if o.Is(kinds.Ingress) && slices.ContainsFunc(o.Routes, func(route source.IngressValues) bool { return route.Decoded || controller.IsNginx(route.Entry) }) {
			for _, s := range nginxConfigMaps.List(o, "") {
				if s.name != settings && !slices.Contains(streams, s.name) && (settings == "" || s.flag != settingsFlag) {
					s.apply(o)
				}
			}
		}
		return nil
	})
}

func (s nginxSettings) apply(o *resolve.Object) {
	severity, does := source.Note, "bear on requests"
	leftovers, _ := leftover.Fact.Get(o.Facts)
	for _, key := range slices.Sorted(maps.Keys(s.digests)) {
		e := source.Extension{Kind: kinds.ConfigMap.Kind.Kind, Name: s.name + " " + key, Digest: s.digests[key]}
		bearing := leftover.MayAffect
		switch hint := foreign.HintOf(key); {
		case overrides(o.Origin.Annotations, key):
			continue
		case nginxGuards.MatchString(key):
			severity, does = source.Warning, "restrict access"
			for i := range o.Routes {
				o.Routes[i].AddFilters(source.Filter{Extension: &e})
			}
			continue
		case hint >= foreign.Configures, nginxOpenings.MatchString(key), strings.Trim(key, "0123456789") == "": // a stream's port
			bearing = leftover.Shapes
		}
		leftovers = append(slices.Clip(leftovers), leftover.Setting{Key: e.String(), Digest: e.Digest, Bearing: bearing})
	}
	leftover.Fact.Set(&o.Facts, leftovers)
	o.Findf(severity, source.CodeUnmodelled, "", "ConfigMap %s may %s, and was not read; if it is the controller's, pass --dialect nginx %[3]s %[1]s", s.name, does, s.flag)
}

// overrides reports whether an Ingress has its own say on a setting.
func overrides(annotations source.Labels, key string) bool {
	own := func(name string) string { return strings.TrimSpace(annotations.Get(dialect.Nginx.Prefix + name)) }
	switch {
	case strings.HasPrefix(key, "global-auth-"):
		return own("enable-global-auth") == "false" || own("auth-url") != ""
	case key == "whitelist-source-range", key == "allowlist-source-range":
		return own("whitelist-source-range")+own("allowlist-source-range") != ""
	}
	return own(key) != "" && !strings.HasSuffix(key, "-snippet")
}
