package upstream

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

type service struct {
	tcpPorts     []int32
	externalName string
}

var services = resolve.NewInput(kinds.Service, func(s *corev1.Service) (service, bool) {
	var trimmed service
	for _, p := range s.Spec.Ports {
		if p.Protocol == "" || p.Protocol == corev1.ProtocolTCP {
			trimmed.tcpPorts = append(trimmed.tcpPorts, p.Port)
		}
	}
	if s.Spec.Type == corev1.ServiceTypeExternalName {
		trimmed.externalName = strings.TrimSuffix(s.Spec.ExternalName, ".")
	}
	return trimmed, true
})

// findService returns a Service in the policy's namespace, or adds a finding.
func findService(o *resolve.Object, name, field, advice string) (service, bool) {
	svc, found := services.Get(o, o.Origin.Namespace, name)
	switch {
	case found:
	case services.Assumed(o):
		o.Findf(source.Note, source.CodeAssumed, field, "Service %s/%s is assumed to exist; add it to the files to check it", o.Origin.Namespace, name)
	default:
		o.Findf(source.Error, source.CodeMissingBackend, field, "Service %s/%s does not exist; %s", o.Origin.Namespace, name, advice)
	}
	return svc, found
}

// checkService reports the parts of a policy that have nothing to apply to.
func checkService(o *resolve.Object, d *definition) {
	svc, found := findService(o, o.Origin.Name, "metadata.name", "create it, or name the policy after its Service")
	if !found {
		return
	}
	for _, p := range d.ports {
		if !slices.Contains(svc.tcpPorts, p.number) {
			o.Findf(source.Warning, source.CodeMissingBackend, p.field, "Service %s/%s has no TCP port %d; use a port of the Service, not of its pods",
				o.Origin.Namespace, o.Origin.Name, p.number)
		}
	}
}

// externalBackend returns the backend of a policy that lists its own nodes.
func externalBackend(o *resolve.Object, d *definition) *source.Backend {
	policy := d.policy
	for _, n := range d.external {
		if n.isService {
			svc, found := findService(o, n.Host, n.field, "create it or correct the name")
			if !found {
				continue
			}
			if svc.externalName == "" {
				o.Findf(source.Error, source.CodeInvalid, n.field, "Service %s/%s is not of the type ExternalName; give it a policy of its own", o.Origin.Namespace, n.Host)
				continue
			}
			n.Host = svc.externalName
		}
		policy.ExternalNodes = append(policy.ExternalNodes, n.Node)
	}
	backend := &source.Backend{BackendID: source.BackendID{Source: o.Origin.Source, Namespace: o.Origin.Namespace, Name: o.Origin.Name}}
	reach.Attachment.Set(&backend.Attachments, policy)
	return backend
}
