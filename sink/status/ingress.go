package status

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// classControllers has the IngressClasses that the feed serves.
var classControllers = resolve.NewResolvedInput(kinds.IngressClass, func(d *source.Draft) (string, bool) {
	for _, item := range d.Items {
		if e, ok := item.(*source.Entry); ok {
			return e.Controller, true
		}
	}
	return "", false
})

// ingresses reports on Ingresses, whose status has addresses and no conditions.
type ingresses struct {
	*settings
}

func (s *Sink) addIngresses() {
	k := ingresses{settings: &s.settings}
	s.description.Inputs = append(s.description.Inputs, classControllers)
	if s.ingressService.Name != "" {
		s.published = resolve.NewInput(kinds.Service, k.addressesOf)
		s.description.Inputs = append(s.description.Inputs, k.published)
	}
	if k.published != nil || len(s.ingressAddresses) > 0 {
		s.write(kinds.Ingress, kinds.Ingress, k)
	} else {
		s.subjects[kinds.Ingress.Kind] = &subject{reporter: k}
	}
}

func (k ingresses) addressesOf(svc *corev1.Service) ([]string, bool) {
	if svc.Namespace != k.ingressService.Namespace || svc.Name != k.ingressService.Name {
		return nil, false
	}
	addresses := slices.Clone(svc.Spec.ExternalIPs)
	for _, a := range svc.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(a.IP, a.Hostname))
	}
	return addresses, true
}

func (k ingresses) observe(o *resolve.Object, seen *observation) {
	if o.Binding == nil {
		return
	}
	class := o.NamedClass()
	if len(o.Routes) > 0 && o.Routes[0].Entry != nil {
		class = o.Routes[0].Entry.Class // which may be the default
	}
	if controller, _ := classControllers.Get(o, "", class); controller != k.controller && !slices.Contains(k.ingressClasses, class) {
		return
	}
	var published []string
	known := true
	if k.published != nil {
		published, known = k.published.Get(o, k.ingressService.Namespace, k.ingressService.Name)
	}
	seen.ingress = &ingressUpdate{Addresses: canonical(slices.Concat(k.ingressAddresses, published)), unknown: !known}
}

func (ingresses) want(_ *sink.Report, seen *observation) (update, bool) {
	if seen.ingress == nil || seen.ingress.unknown {
		return nil, seen.ingress != nil
	}
	return seen.ingress, true
}

// withdraw is the only way that addresses leave an Ingress of another class.
// They bear no owner's name, and its new controller may have the same ones.
func (ingresses) withdraw(last update, _ *sink.Report) update {
	if last, ok := last.(*ingressUpdate); ok {
		return ingressWithdrawal(last.Addresses)
	}
	return nil
}

func (ingresses) read(obj source.Object) (update, error) {
	ing, err := source.As[*networkingv1.Ingress](obj)
	if err != nil {
		return nil, err
	}
	return &ingressUpdate{Addresses: addressesIn(ing)}, nil
}

func addressesIn(ing *networkingv1.Ingress) (addresses []string) {
	for _, a := range ing.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(a.IP, a.Hostname))
	}
	return addresses
}

// canonical sorts addresses in place, and spells them as the server demands.
func canonical(addresses []string) []string {
	for i, a := range addresses {
		if ip, err := netip.ParseAddr(a); err == nil {
			addresses[i] = ip.Unmap().String()
		}
	}
	slices.Sort(addresses)
	return slices.DeleteFunc(slices.Compact(addresses), func(a string) bool { return a == "" })
}

func isIP(address string) bool {
	ip, err := netip.ParseAddr(address)
	return err == nil && ip.Zone() == ""
}

type ingressUpdate struct {
	Addresses []string `json:",omitempty"`
	unknown   bool
}

func (u *ingressUpdate) applyTo(obj source.Object) error {
	var list []networkingv1.IngressLoadBalancerIngress
	for _, a := range u.Addresses {
		if isIP(a) {
			list = append(list, networkingv1.IngressLoadBalancerIngress{IP: a})
		} else {
			list = append(list, networkingv1.IngressLoadBalancerIngress{Hostname: a})
		}
	}
	obj.(*networkingv1.Ingress).Status.LoadBalancer.Ingress = list
	return nil
}

// An ingressWithdrawal removes its addresses, unless somebody has changed them.
type ingressWithdrawal []string

func (own ingressWithdrawal) applyTo(obj source.Object) error {
	if ing := obj.(*networkingv1.Ingress); slices.Equal(addressesIn(ing), own) {
		ing.Status.LoadBalancer.Ingress = nil
	}
	return nil
}
