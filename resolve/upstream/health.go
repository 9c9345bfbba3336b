package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const maxCount = 254

// healthChecks takes or leaves each check whole: one that lacks its path, say,
// could take every endpoint out.
func (c *checker) healthChecks(at *field.Path, active *activeSpec, passive *passiveSpec, p *reach.Policy) {
	if at := at.Child("active"); active != nil {
		if check := c.activeCheck(at, active); c.sound(at) {
			p.Active = check
		}
	}
	if at := at.Child("passive"); passive != nil {
		check := &reach.PassiveCheck{
			Type:      c.checkType(at, passive.Type),
			Healthy:   c.healthy(at.Child("healthy"), passive.Healthy),
			Unhealthy: c.unhealthy(at.Child("unhealthy"), passive.Unhealthy),
		}
		if p.Active == nil && active == nil {
			c.check(at, errors.New("a passive check needs an active one, which alone can bring an endpoint back"))
		}
		if p.Active != nil && c.sound(at) {
			p.Passive = check
		}
	}
}

func (c *checker) activeCheck(at *field.Path, s *activeSpec) *reach.ActiveCheck {
	check := &reach.ActiveCheck{
		Type: c.checkType(at, s.Type), Concurrency: s.Concurrency, Host: s.Host, Port: s.Port, Path: s.HTTPPath,
		SkipVerify: s.StrictTLS != nil && !*s.StrictTLS,
	}
	if number, err := strconv.ParseFloat(s.Timeout, 64); err == nil && number != 0 {
		// The CRD of 1.8 says seconds, and that of 2.x nanoseconds. Nobody waits
		// eleven days for a probe, nor less than a millisecond.
		unit := "s"
		if number >= float64(time.Millisecond) {
			unit = "ns"
		}
		check.Timeout = c.duration(at.Child("timeout"), strconv.FormatFloat(number, 'f', -1, 64)+unit)
	} else if err != nil && s.Timeout != "" {
		check.Timeout = c.duration(at.Child("timeout"), s.Timeout)
	}
	c.check(at.Child("concurrency"), validate.Range(s.Concurrency, 0, math.MaxInt32))
	if s.Host != "" {
		c.check(at.Child("host"), checkHostHeader(s.Host))
	}
	if s.Port != 0 {
		c.check(at.Child("port"), validate.Port(s.Port))
	}
	if s.HTTPPath != "" {
		c.check(at.Child("httpPath"), checkProbePath(s.HTTPPath))
	}
	for i, line := range s.RequestHeaders {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			// The line may hold a token, so it is not quoted.
			c.check(at.Child("requestHeaders").Index(i), errors.New(`this is no header; write "Name: value" on one line`))
		}
		check.Headers = append(check.Headers, name+": "+strings.TrimSpace(value))
	}
	if at := at.Child("healthy"); s.Healthy != nil {
		check.Healthy = c.healthy(at, s.Healthy.healthySpec)
		check.Healthy.Interval = c.interval(at.Child("interval"), s.Healthy.Interval)
	}
	if at := at.Child("unhealthy"); s.Unhealthy != nil {
		check.Unhealthy = c.unhealthy(at, s.Unhealthy.unhealthySpec)
		check.Unhealthy.Interval = c.interval(at.Child("interval"), s.Unhealthy.Interval)
	}
	return check
}

func checkProbePath(path string) error {
	if strings.ContainsFunc(path, func(r rune) bool { return r == ' ' || unicode.IsControl(r) }) {
		return fmt.Errorf("%q has spaces or control characters; escape them, as in %%20", path)
	}
	return validate.Absolute(path)
}

func (c *checker) checkType(check *field.Path, scheme reach.Scheme) reach.Scheme {
	scheme = cmp.Or(scheme, reach.HTTP)
	c.check(check.Child("type"), oneOf(scheme, reach.HTTP, reach.HTTPS, reach.TCP))
	return scheme
}

func (c *checker) interval(at *field.Path, text string) time.Duration {
	if text == "" {
		c.check(at, errors.New("set the time between probes, such as 5s"))
		return 0
	}
	exact := c.duration(at, text)
	whole := exact.Truncate(time.Second)
	if whole < time.Second {
		c.check(at, fmt.Errorf("%s is too short; use 1s or more", text))
	} else if whole != exact {
		c.warn(source.CodeInvalid, at.String(), fmt.Sprintf("%s counts as %s; use whole seconds", text, whole))
	}
	return whole
}

func (c *checker) healthy(at *field.Path, s healthySpec) reach.Healthy {
	return reach.Healthy{Statuses: c.statuses(at.Child("httpCodes"), s.HTTPCodes), Successes: c.count(at.Child("successes"), s.Successes)}
}

func (c *checker) unhealthy(at *field.Path, s unhealthySpec) reach.Unhealthy {
	return reach.Unhealthy{
		Statuses:     c.statuses(at.Child("httpCodes"), s.HTTPCodes),
		HTTPFailures: c.count(at.Child("httpFailures"), s.HTTPFailures),
		TCPFailures:  c.count(at.Child("tcpFailures"), s.TCPFailures),
		Timeouts:     cmp.Or(c.count(at.Child("timeouts"), s.Timeouts), c.count(at.Child("timeout"), s.Timeout)),
	}
}

func (c *checker) count(at *field.Path, n int) int {
	c.check(at, validate.Range(n, 0, maxCount))
	return n
}

// statuses returns the codes in order, each once.
func (c *checker) statuses(at *field.Path, codes []int) []int {
	if codes != nil && len(codes) == 0 {
		c.check(at, errors.New("the list is empty; add a status, or leave it out for the default"))
	}
	for i, code := range codes {
		c.check(at.Index(i), validate.Range(code, 200, 599))
	}
	return slices.Compact(slices.Sorted(slices.Values(codes)))
}
