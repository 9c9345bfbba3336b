package foreign

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	saysInside = regexp.MustCompile(`(?i)(^|[^a-z])(internal|private|intranet|vpn|cluster-local|tailscale|rilb)([^a-z]|$)`)
	// namesReach matches the annotations whose value says from where an address is reached.
	namesReach = regexp.MustCompile(`(scheme|type|visibility|exposure)$`)
)

// SaysInside reports whether a name suggests an address that the public cannot reach.
func SaysInside(name string) bool { return saysInside.MatchString(name) }

// KeepsInside reports whether an annotation seems to ask for such an address.
func KeepsInside(key, value string) bool {
	if _, name, _ := strings.Cut(key, "/"); SaysInside(name) {
		return value != "" && !strings.EqualFold(value, "false")
	}
	return namesReach.MatchString(key) && SaysInside(value)
}

// InnerAnnotation returns the key of one that keeps the Service's load balancer inside, or "".
func (s *Service) InnerAnnotation() string {
	for _, key := range slices.Sorted(maps.Keys(s.Annotations)) {
		// A key that says private is about how the nodes are reached.
		if KeepsInside(key, strings.TrimSpace(s.Annotations[key])) && !strings.Contains(key, "private") {
			return key
		}
	}
	return ""
}

// Admitted returns the networks that its load balancer admits, by the field or else by
// the annotation, or none for all.
func (s *Service) Admitted() []string {
	clients := s.Clients
	if len(clients) == 0 {
		clients = slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(s.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey], ",", " ")))
	}
	if slices.Contains(clients, "0.0.0.0/0") {
		return nil
	}
	return clients
}
