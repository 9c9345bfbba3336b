package source

import (
	"net/netip"
	"slices"
	"strconv"
)

// A BackendID identifies one port of a Service, or a subset of its pods.
type BackendID struct {
	Source    string `json:"source,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      int32  `json:"port"`
	Subset    string `json:"subset,omitempty"`
}

// String returns "namespace/name:port", with the subset after another slash.
func (id BackendID) String() string {
	text := id.Namespace + "/" + id.Name + ":" + strconv.Itoa(int(id.Port))
	if id.Subset != "" {
		text += "/" + id.Subset
	}
	return text
}

// A Backend holds the endpoints behind a target. It travels apart from the
// routes, so a pod's restart is one change however many routes lead there.
type Backend struct {
	BackendID
	PortName    string `json:"portName,omitempty"`
	AppProtocol string `json:"appProtocol,omitempty"`
	// ClusterIPs is empty for a headless or an ExternalName Service.
	ClusterIPs []netip.Addr `json:"clusterIPs,omitempty"`
	// ExternalName is the host that an ExternalName Service points to. If the
	// Service lists no ports, its one backend has port 0 and stands for all.
	ExternalName string `json:"externalName,omitempty"`
	// Endpoints are ordered by address, without duplicates. A dual-stack pod
	// has one for each family.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// Attachments are plugins' own data, such as an upstream policy.
	Attachments Attachments `json:"attachments,omitzero"`
}

// An Endpoint is an address that serves a backend.
type Endpoint struct {
	Address     netip.AddrPort `json:"address"`
	Ready       bool           `json:"ready"`
	Serving     bool           `json:"serving"`
	Terminating bool           `json:"terminating,omitempty"`
	// Pod, Node and Zone are empty where the EndpointSlice does not say.
	Pod  string `json:"pod,omitempty"`
	Node string `json:"node,omitempty"`
	Zone string `json:"zone,omitempty"`
}

// ItemType returns [BackendItem].
func (*Backend) ItemType() ItemType { return BackendItem }

// ItemID is equal for backends with the same [BackendID].
func (b *Backend) ItemID() string {
	return JoinID(b.Source, b.Namespace, b.Name, strconv.Itoa(int(b.Port)), b.Subset)
}

// Usable returns the endpoints to send requests to, as kube-proxy picks them:
// the ready ones, else those that still serve while they terminate. The caller
// must not change the result.
func (b *Backend) Usable() []Endpoint {
	notReady := func(e Endpoint) bool { return !e.Ready }
	if !slices.ContainsFunc(b.Endpoints, notReady) {
		return b.Endpoints
	}
	if ready := slices.DeleteFunc(slices.Clone(b.Endpoints), notReady); len(ready) > 0 {
		return ready
	}
	return slices.DeleteFunc(slices.Clone(b.Endpoints), func(e Endpoint) bool { return !e.Serving || !e.Terminating })
}
