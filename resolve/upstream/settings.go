package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const defaultTimeout = time.Minute

// settings returns p with each setting that s has and that is sound.
func (c *checker) settings(at *field.Path, s *settingsSpec, p reach.Policy) reach.Policy {
	if s.LoadBalancer != nil {
		c.balancer(at.Child("loadbalancer"), s.LoadBalancer, &p)
	}
	if at := at.Child("scheme"); s.Scheme != "" {
		if c.check(at, oneOf(s.Scheme, reach.HTTP, reach.HTTPS, reach.GRPC, reach.GRPCS, reach.TCP, reach.TLS, reach.UDP)); c.sound(at) {
			p.Scheme = s.Scheme
		}
	}
	if at := at.Child("retries"); s.Retries != nil {
		if c.check(at, validate.Range(*s.Retries, 0, math.MaxInt32)); c.sound(at) {
			p.Retries = s.Retries
		}
	}
	// A value that is no mapping leaves an empty one behind.
	if at := at.Child("timeout"); s.Timeout != nil && (c.sound(at) || *s.Timeout != timeoutSpec{}) {
		p.Timeouts = reach.Timeouts{
			Connect: c.timeout(at.Child("connect"), s.Timeout.Connect, p.Timeouts.Connect),
			Send:    c.timeout(at.Child("send"), s.Timeout.Send, p.Timeouts.Send),
			Read:    c.timeout(at.Child("read"), s.Timeout.Read, p.Timeouts.Read),
		}
	}
	c.healthChecks(at.Child("healthCheck"), s.HealthCheck.Active, s.HealthCheck.Passive, &p)
	c.hostHeader(at, s, &p)
	if s.TLSSecret != nil {
		c.warn(source.CodeUnsupported, at.Child("tlsSecret").String(), "client certificates are not supported, so none is presented")
	}
	if s.Discovery != nil {
		c.warn(source.CodeUnsupported, at.Child("discovery").String(), "service registries are not supported, so the endpoints are those of the Service")
	}
	return p
}

func (c *checker) timeout(at *field.Path, text string, inherited time.Duration) time.Duration {
	if text != "" {
		if d := c.duration(at, text); c.sound(at) {
			return d
		}
	}
	return cmp.Or(inherited, defaultTimeout)
}

func (c *checker) balancer(at *field.Path, s *balancerSpec, p *reach.Policy) {
	balancer := cmp.Or(s.Type, reach.RoundRobin)
	c.check(at.Child("type"), oneOf(balancer, reach.RoundRobin, reach.ConsistentHash, reach.LeastLatency, reach.LeastConnections))
	var hash reach.Hash
	if balancer == reach.ConsistentHash {
		if hash = (reach.Hash{On: cmp.Or(s.HashOn, reach.HashVariable), Key: s.Key}); hash.On == reach.HashConsumer {
			hash.Key = ""
		}
		c.check(at.Child("hashOn"), oneOf(hash.On, reach.HashVariable, reach.HashVariables, reach.HashHeader, reach.HashCookie, reach.HashConsumer))
		c.check(at.Child("key"), checkHashKey(hash))
	} else if s.Key != "" && c.sound(at) {
		c.warn(source.CodeInvalid, at.Child("key").String(), "a key has no effect with "+string(balancer)+"; remove it or set the type chash")
	}
	if c.sound(at) {
		p.Balancer, p.Hash = balancer, hash
	}
}

const variableNames = "uri, request_uri, query_string, host, hostname, server_name, server_addr, remote_addr, remote_port, mqtt_client_id"

var (
	variableKey = regexp.MustCompile(`^(` + strings.ReplaceAll(variableNames, ", ", "|") + `|arg_[\w-]+)$`)
	headerKey   = regexp.MustCompile(`^[\w-]+$`)
)

func checkHashKey(h reach.Hash) error {
	switch {
	case h.On != reach.HashConsumer && h.Key == "":
		return errors.New("chash needs a key to hash")
	case h.On == reach.HashVariable && !variableKey.MatchString(h.Key):
		return fmt.Errorf("%q is no variable to hash on; use %s or arg_NAME, or set hashOn", h.Key, variableNames)
	case h.On == reach.HashVariables && !strings.Contains(h.Key, "$"):
		return fmt.Errorf("%q has no variable, so all requests would go to one endpoint; write something like $host$uri", h.Key)
	case (h.On == reach.HashHeader || h.On == reach.HashCookie) && !headerKey.MatchString(h.Key):
		return fmt.Errorf("%q is no name of a %s; use letters, digits, hyphens and underscores", h.Key, h.On)
	}
	return nil
}

func (c *checker) hostHeader(at *field.Path, s *settingsSpec, p *reach.Policy) {
	if s.PassHost == "" && s.UpstreamHost == "" {
		return
	}
	modeAt, hostAt := at.Child("passHost"), at.Child("upstreamHost")
	mode, host := cmp.Or(s.PassHost, p.PassHost, reach.HostOfRequest), ""
	c.check(modeAt, oneOf(mode, reach.HostOfRequest, reach.HostOfNode, reach.HostRewritten))
	if mode == reach.HostRewritten {
		if host = cmp.Or(s.UpstreamHost, p.Host); host == "" {
			c.check(hostAt, errors.New("passHost: rewrite needs the host to send"))
		}
		c.check(hostAt, checkHostHeader(host))
	} else if s.UpstreamHost != "" && c.sound(modeAt) {
		c.warn(source.CodeInvalid, hostAt.String(), "this has no effect without passHost: rewrite")
	}
	if c.sound(modeAt) && c.sound(hostAt) {
		p.PassHost, p.Host = mode, host
	}
}

var hostHeader = regexp.MustCompile(`^[\w.:\[\]-]{1,260}$`)

func checkHostHeader(host string) error {
	if !hostHeader.MatchString(host) {
		return fmt.Errorf("%q is no host; use a name or an address, with a port if need be", host)
	}
	return nil
}
