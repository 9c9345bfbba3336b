package nginx

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// keys reads the annotations of an Ingress or the data of the ConfigMap, which share
// many names and all forms of values.
type keys struct {
	lookup func(name string) (string, bool)
	find   func(severity source.Severity, code source.Code, name, format string, args ...any)
	// from returns the place of a guard.
	from func(name string) source.Extension
}

func (a keys) text(name string) string {
	text, _ := a.lookup(name)
	return strings.TrimSpace(text)
}

// ignore reports a value that ingress-nginx cannot use either.
func (a keys) ignore(name, format string, args ...any) {
	a.find(source.Warning, source.CodeInvalid, name, format, args...)
}

// refuse reports a value that cannot be followed, and returns a filter that has
// the requests fail rather than go where they should not.
func (a keys) refuse(name, format string, args ...any) *source.Filter {
	why := &source.Problem{Code: source.CodeInvalid, Message: fmt.Sprintf(format, args...)}
	a.find(source.Error, why.Code, name, "%s; requests fail until that is corrected", why.Message)
	return new(source.PolicyKind{Name: name, Guard: true, Phase: source.PhaseCORS}.Invalid(a.from(name), why))
}

// filterOf returns the policy that a key asks for. A bad value closes the route if
// the type is a guard, and is otherwise skipped.
func filterOf[T fmt.Stringer](a keys, name string, t source.PolicyType[T], value T) []source.Filter {
	switch f := t.Filter(a.from(name), value); {
	case f.Policy.Invalid == nil:
		return []source.Filter{f}
	case t.Guard:
		return []source.Filter{*a.refuse(name, "%s", f.Policy.Invalid.Message)}
	default:
		a.find(source.Warning, source.CodeUnsupported, name, "this is skipped: %s", f.Policy.Invalid.Message)
		return nil
	}
}

func (a keys) flag(name string, fallback bool) bool {
	text := a.text(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		a.ignore(name, "%q is neither true nor false, so %t applies", text, fallback)
		return fallback
	}
	return value
}

func (a keys) number(name string, low, high, fallback int32) int32 {
	text := a.text(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int32(value) < low || int32(value) > high {
		a.ignore(name, "%q is not a whole number from %d to %d, so %d applies", text, low, high, fallback)
		return fallback
	}
	return int32(value)
}

func (a keys) count(name string, fallback int) int {
	return int(a.number(name, 0, 1<<31-1, int32(fallback)))
}

func (a keys) seconds(name string, fallback time.Duration) time.Duration {
	return time.Duration(a.count(name, int(fallback/time.Second))) * time.Second
}

var sizeForm = regexp.MustCompile(`^(?i)(\d{1,18})([kmg]?)$`)

func (a keys) size(name string, fallback int64) int64 {
	text := a.text(name)
	if parts := sizeForm.FindStringSubmatch(text); parts != nil {
		value, _ := strconv.ParseInt(parts[1], 10, 64) // 18 digits fit
		if shift := 10 * slices.Index([]string{"", "k", "m", "g"}, strings.ToLower(parts[2])); value<<shift>>shift == value {
			return value << shift
		}
	}
	if text != "" {
		a.ignore(name, "%q is not a size such as 8m, so %d bytes apply", text, fallback)
	}
	return fallback
}

// choice returns "" for a value that is none of the choices. To the controller, "Off"
// and "Any" are none, so they must lift no guard.
func (a keys) choice(name string, choices ...string) string {
	return a.among(name, a.text(name), choices)
}

// choiceInAnyCase is choice for the value in lower case.
func (a keys) choiceInAnyCase(name string, choices ...string) string {
	return a.among(name, strings.ToLower(a.text(name)), choices)
}

func (a keys) among(name, text string, choices []string) string {
	if text != "" && !slices.Contains(choices, text) {
		a.ignore(name, "%q is ignored: use one of %s", a.text(name), strings.Join(choices, ", "))
		return ""
	}
	return text
}

// matching returns "" for a value that the controller's validation rejects.
func (a keys) matching(name string, form *regexp.Regexp) string {
	text := a.text(name)
	if text != "" && !form.MatchString(text) {
		a.ignore(name, "%q is ignored, as ingress-nginx does not allow some of its characters here", text)
		return ""
	}
	return text
}

// list splits a value at its commas, and leaves out what is empty.
func (a keys) list(name string) (items []string) {
	for item := range strings.SplitSeq(a.text(name), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// networks returns the first of these keys that is set. If one is set but bad or
// empty, it also returns a filter that refuses.
func (a keys) networks(fallback policy.Networks, names ...string) (policy.Networks, []source.Filter) {
	i := slices.IndexFunc(names, func(name string) bool { return a.text(name) != "" })
	if i < 0 {
		i = slices.IndexFunc(names, func(name string) bool { _, ok := a.lookup(name); return ok })
	}
	if i < 0 {
		return fallback, nil
	}
	networks, err := policy.ParseNetworks(strings.Split(a.text(names[i]), ",")...)
	if err != nil {
		return fallback, []source.Filter{*a.refuse(names[i], "%v", err)}
	}
	return networks, nil
}

// The characters that the controller's validation allows.
const plainCharacters = `-._~a-zA-Z0-9/:`

var (
	pathWithGroups   = regexp.MustCompile(`^[` + plainCharacters + `$]*$`)
	plainURL         = regexp.MustCompile(`^[` + plainCharacters + `,?&=]*$`)
	urlWithVariables = regexp.MustCompile(`^[` + plainCharacters + `,?&=$ ]*$`)
	onlyVariables    = regexp.MustCompile(`^[-\w${} ]*$`)
	serverNames      = regexp.MustCompile(`^[` + plainCharacters + `^$\[\](){}*+?|&=\\, ]*$`)
)
