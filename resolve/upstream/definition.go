package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const defaultWeight = 100

// A definition is the sound part of an ApisixUpstream, with findings on the rest.
type definition struct {
	class   string
	policy  reach.Policy
	ports   []port
	subsets []subset
	// isExternal is true if the policy lists nodes, even if none is sound.
	isExternal bool
	external   []externalNode
	findings   []source.Finding
}

type port struct {
	number int32
	policy reach.Policy
	field  string
}

type externalNode struct {
	reach.Node
	// isService makes Host the name of an ExternalName Service.
	isService bool
	field     string
}

func (d *definition) policyOf(number int32) reach.Policy {
	for i := range d.ports {
		if d.ports[i].number == number {
			return d.ports[i].policy
		}
	}
	return d.policy
}

// define reads the spec of an unstructured object.
func define(content any) *definition {
	c := &checker{broken: map[string]bool{}}
	s := c.decode(content)
	d := &definition{class: s.IngressClassName, isExternal: len(s.ExternalNodes) > 0}
	d.policy = c.settings(field.Spec, &s.settingsSpec, reach.Policy{})
	ports, subsets := field.Spec.Child("portLevelSettings"), field.Spec.Child("subsets")
	if d.isExternal {
		d.external = c.externalNodes(field.Spec.Child("externalNodes"), s.ExternalNodes, d.policy.Scheme)
		const ignored = "this has no effect beside externalNodes; remove one of them"
		if len(s.PortLevelSettings) > 0 {
			c.warn(source.CodeInvalid, ports.String(), ignored)
		}
		if len(s.Subsets) > 0 {
			c.warn(source.CodeInvalid, subsets.String(), ignored)
		}
	} else {
		d.ports, d.subsets = c.ports(ports, s.PortLevelSettings, d.policy), c.subsets(subsets, s.Subsets)
	}
	d.findings = c.findings
	return d
}

func (c *checker) ports(list *field.Path, specs []portSpec, outer reach.Policy) (ports []port) {
	seen := map[int32]bool{}
	for i := range specs {
		s, at := &specs[i], list.Index(i)
		number := at.Child("port")
		c.check(number, validate.Port(s.Port))
		if seen[s.Port] {
			c.check(number, fmt.Errorf("the port %d is listed twice; merge the entries", s.Port))
		}
		seen[s.Port] = true
		if policy := c.settings(at, &s.settingsSpec, outer); c.sound(number) {
			ports = append(ports, port{s.Port, policy, number.String()})
		}
	}
	return ports
}

var subsetName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,63}$`)

func checkSubsetName(name string) error {
	if !subsetName.MatchString(name) {
		return fmt.Errorf("%q is no name for a subset; use 1 to 63 letters, digits, hyphens, underscores and dots", name)
	}
	return nil
}

func (c *checker) subsets(list *field.Path, specs []subsetSpec) (subsets []subset) {
	seen := map[string]bool{}
	for i, s := range specs {
		at := list.Index(i)
		c.check(at.Child("name"), checkSubsetName(s.Name))
		if seen[s.Name] {
			c.check(at.Child("name"), fmt.Errorf("the subset %q is listed twice; rename or remove one", s.Name))
		}
		seen[s.Name] = true
		if len(s.Labels) == 0 {
			c.check(at.Child("labels"), errors.New("a subset needs labels to select its pods by"))
		}
		if c.sound(at) {
			subsets = append(subsets, subset{s.Name, source.NewLabels(s.Labels)})
		}
	}
	return subsets
}

func (c *checker) externalNodes(list *field.Path, specs []nodeSpec, scheme reach.Scheme) (nodes []externalNode) {
	usualPort := int32(80)
	if scheme.Encrypted() {
		usualPort = 443
	}
	for i, s := range specs {
		at := list.Index(i)
		n := externalNode{reach.Node{Host: s.Name, Port: cmp.Or(s.Port, usualPort), Weight: defaultWeight}, s.Type == "Service", at.Child("name").String()}
		if s.Weight != nil {
			n.Weight = *s.Weight
		}
		c.check(at.Child("type"), oneOf(s.Type, "Domain", "Service"))
		if ip, err := netip.ParseAddr(s.Name); err != nil || ip.Zone() != "" {
			c.check(at.Child("name"), validate.Name(s.Name))
		}
		c.check(at.Child("port"), validate.Port(n.Port))
		c.check(at.Child("weight"), validate.Range(n.Weight, 0, math.MaxInt32))
		if c.sound(at) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
