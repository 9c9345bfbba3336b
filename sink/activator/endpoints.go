package activator

import (
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/routefeed/routefeed/source"
)

// self holds the addresses that lead to an activator. At zero replicas, a
// platform may point the workload's Service there.
type self struct {
	machine   []netip.Addr
	addresses []netip.AddrPort
	service   source.BackendID
}

func machineAddresses() (addresses []netip.Addr) {
	// Without the list, the address that a request came in on is still known.
	all, _ := net.InterfaceAddrs()
	for _, address := range all {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

func localAddress(r *http.Request) netip.AddrPort {
	tcp, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	local := tcp.AddrPort()
	return netip.AddrPortFrom(local.Addr().Unmap(), local.Port())
}

// awake returns the destination's backend if it has a ready endpoint that is
// no activator, and leaves out those that are. A pod that is terminating does
// not count: it is the last of a workload on its way to zero.
func (a *Activator) awake(to Destination, local netip.AddrPort) *source.Backend {
	backend := a.backend(to)
	if backend == nil {
		return nil
	}
	var replicas []source.Endpoint
	if id := a.self.service; id.Name != "" {
		id.Source = backend.Source
		if own, ok := a.table.Backend(id); ok {
			replicas = own.Endpoints
		}
	}
	isOwn := func(e source.Endpoint) bool {
		return e.Address == local || e.Address.Port() == local.Port() && slices.Contains(a.self.machine, e.Address.Addr()) ||
			slices.Contains(a.self.addresses, e.Address) ||
			slices.ContainsFunc(replicas, func(r source.Endpoint) bool { return r.Address == e.Address })
	}
	if !slices.ContainsFunc(backend.Endpoints, func(e source.Endpoint) bool { return e.Ready && !isOwn(e) }) {
		return nil
	}
	if !slices.ContainsFunc(backend.Endpoints, func(e source.Endpoint) bool { return e.Ready && isOwn(e) }) {
		return backend
	}
	others := *backend
	others.Endpoints = slices.DeleteFunc(slices.Clone(backend.Endpoints), isOwn)
	return &others
}

func (a *Activator) backend(to Destination) *source.Backend {
	if to.Backend.Port != 0 || to.PortName == "" {
		backend, _ := a.table.Backend(to.Backend)
		return backend
	}
	// Slow, but once the Service exists the route has the port's number.
	for backend := range a.table.Backends() {
		id := backend.BackendID
		if id.Port = 0; id == to.Backend && backend.PortName == to.PortName {
			return backend
		}
	}
	return nil
}
