package source

import (
	"fmt"
	"net/textproto"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
)

// Normalize fills in defaults and spells the match as requests are spelled for
// matching, so that equal matches have equal IDs, and puts policies in the order
// of their phases. It returns an error if the
// route cannot be matched. The feed calls it on every route.
func (v *IngressValues) Normalize() error {
	if v.Host = strings.ToLower(v.Host); v.Host != "." { // which must not come to mean any host
		v.Host = strings.TrimSuffix(v.Host, ".")
	}
	if name := strings.TrimPrefix(v.Host, "*."); len(v.Host) > maxHostLength || strings.HasSuffix(v.Host, ".") || strings.ContainsFunc(name, notInHost) {
		return fmt.Errorf("host %q is not a DNS name or a wildcard such as *.example.com", v.Host)
	}
	if err := v.Stream.check(v.Host); err != nil {
		return err
	}
	v.AnyDepth = v.AnyDepth && hostname.IsWildcard(v.Host)
	if v.Default {
		v.Path, v.PathType = "/", PathPrefix
	}
	switch v.PathType {
	case "":
		v.PathType = PathPrefix
		fallthrough
	case PathPrefix, PathExact:
		v.Path = urlpath.Normalize(v.Path)
	case PathRegexp:
		if _, err := pattern.Compile(v.PathPattern()); err != nil {
			return fmt.Errorf("path: %w", err)
		}
	default:
		return fmt.Errorf("unknown path type %q", v.PathType)
	}
	for i, h := range v.Headers {
		if name := textproto.CanonicalMIMEHeaderKey(h.Name); name != h.Name {
			v.Headers = slices.Clone(v.Headers) // may be shared
			v.Headers[i].Name = name
		}
	}
	if v.Targets == nil {
		v.Targets = []Target{}
	}
	for i, t := range v.Targets {
		if t.Weight < 0 {
			return fmt.Errorf("target %q has the negative weight %d", t.Name, t.Weight)
		}
		if t.Type == "" {
			v.Targets[i].Type = TargetService
		}
		if len(t.Filters) > 0 {
			v.Targets[i].Filters = inTurn(t.Filters)
		}
	}
	v.Filters = inTurn(v.Filters)
	return v.checkPatterns()
}

const maxHostLength = 253

func notInHost(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '.' && r != '_'
}

func (v *IngressValues) checkPatterns() error {
	if v.PCRE != "" {
		if _, err := pattern.CompilePCRE(v.PCRE); err != nil {
			return fmt.Errorf("path: %w", err)
		}
	}
	for _, predicates := range [...][]Predicate{v.Headers, v.Query} {
		for _, p := range predicates {
			if !p.Regexp {
				continue
			}
			if _, err := pattern.Compile(p.Value); err != nil {
				return fmt.Errorf("match on %q: %w", p.Name, err)
			}
		}
	}
	for f := range v.AllFilters() {
		if p := f.PathRewrite(); p != nil && p.Pattern != "" {
			if _, err := pattern.Compile(p.Pattern); err != nil {
				return fmt.Errorf("rewrite: %w", err)
			}
		}
	}
	if g := v.GRPC; g != nil && g.Regexp {
		for _, expr := range [...]string{g.Service, g.Method} {
			if _, err := pattern.Compile(expr); err != nil {
				return fmt.Errorf("gRPC method: %w", err)
			}
		}
	}
	return nil
}
