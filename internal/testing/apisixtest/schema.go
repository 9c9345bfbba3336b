package apisixtest

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
)

// A rule checks a decoded JSON value.
type rule func(value any) error

type members map[string]rule

// object refuses unknown members at any depth. APISIX does so only at the top,
// and would ignore a misspelt one further in.
func object(known members, required ...string) rule {
	return func(value any) error {
		o, ok := value.(Object)
		if !ok {
			return errors.New("not an object")
		}
		for _, name := range required {
			if _, ok := o[name]; !ok {
				return fmt.Errorf("property %q is required", name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(o)) {
			if known[name] == nil {
				return fmt.Errorf("property %q is unknown", name)
			}
			if err := known[name](o[name]); err != nil {
				return fmt.Errorf("property %q: %w", name, err)
			}
		}
		return nil
	}
}

func mapOf(each rule) rule {
	return func(value any) error {
		o, _ := value.(Object)
		known := members{}
		for name := range o {
			known[name] = each
		}
		return object(known)(value)
	}
}

func array(each rule, least int, unique bool) rule {
	return func(value any) error {
		list, ok := value.([]any)
		if !ok || len(list) < least {
			return fmt.Errorf("not an array of %d or more items", least)
		}
		for i, item := range list {
			if err := each(item); err != nil {
				return fmt.Errorf("item %d: %w", i, err)
			}
			if unique && slices.Contains(list[:i], item) {
				return fmt.Errorf("item %d is not unique", i)
			}
		}
		return nil
	}
}

func either(a, b rule) rule {
	return func(value any) error {
		if a(value) == nil {
			return nil
		}
		return b(value)
	}
}

func is[T any](what string, test func(T) bool) rule {
	return func(value any) error {
		if typed, ok := value.(T); !ok || !test(typed) {
			return fmt.Errorf("%v is not %s", value, what)
		}
		return nil
	}
}

func text(pattern string) rule {
	return is("like "+pattern, regexp.MustCompile("^(?:"+pattern+")$").MatchString)
}

func integer(low, high float64) rule {
	return is(fmt.Sprintf("an integer from %v to %v", low, high), func(n float64) bool { return n == math.Trunc(n) && n >= low && n <= high })
}

var (
	anything  = func(any) error { return nil }
	anyText   = text(`(?s).*`)
	natural   = integer(0, math.Inf(1))
	positive  = is("above zero", func(n float64) bool { return n > 0 })
	host      = text(`\*|\*?[0-9a-zA-Z._\[\]:-]+`)
	port      = integer(1, 65535)
	statuses  = array(integer(200, 599), 1, true)
	checkType = text("http|https|tcp")
	interval  = integer(1, math.Inf(1))
	count     = integer(1, 254)
	anyCount  = integer(0, 254)

	active = object(members{
		"type": checkType, "timeout": positive, "concurrency": natural, "host": host, "port": port, "http_path": anyText, "http_method": anyText,
		"https_verify_certificate": is("a boolean", func(bool) bool { return true }), "req_headers": array(anyText, 1, false),
		"healthy":   object(members{"interval": interval, "http_statuses": statuses, "successes": count}),
		"unhealthy": object(members{"interval": interval, "http_statuses": statuses, "http_failures": count, "tcp_failures": count, "timeouts": count}),
	})
	passive = object(members{
		"type":      checkType,
		"healthy":   object(members{"http_statuses": statuses, "successes": anyCount}),
		"unhealthy": object(members{"http_statuses": statuses, "http_failures": anyCount, "tcp_failures": anyCount, "timeouts": anyCount}),
	})
	upstream = object(members{
		"id": text(`[a-zA-Z0-9._-]{1,64}`), "name": text(`.{1,256}`), "desc": text(`.{0,256}`), "labels": mapOf(text(`\S{1,256}`)),
		"create_time": natural, "update_time": natural,
		"nodes": either(mapOf(natural),
			array(object(members{"host": host, "port": port, "weight": natural, "priority": anything, "metadata": anything}, "host", "weight"), 0, false)),
		"type": text("roundrobin|chash|ewma|least_conn"), "hash_on": text("vars|vars_combinations|header|cookie|consumer"), "key": anyText,
		"scheme": text("http|https|grpc|grpcs|tcp|tls|udp|kafka"), "pass_host": text("pass|node|rewrite"), "upstream_host": host,
		"retries": natural, "timeout": object(members{"connect": positive, "send": positive, "read": positive}, "connect", "send", "read"),
		"checks":        object(members{"active": active, "passive": passive}, "active"),
		"retry_timeout": anything, "keepalive_pool": anything, "tls": anything,
	}, "nodes")

	variable = text(`uri|server_name|server_addr|request_uri|remote_port|remote_addr|query_string|host|hostname|mqtt_client_id|arg_[\w-]+`)
	hashKeys = map[any]rule{nil: variable, "vars": variable, "header": text(`[\w-]+`), "cookie": text(`[\w-]+`), "vars_combinations": anyText, "consumer": anything}
)

func checkUpstream(value Object) error {
	if err := upstream(value); err != nil {
		return err
	}
	if value["pass_host"] == "rewrite" && value["upstream_host"] == nil {
		return errors.New("pass_host is rewrite, but there is no upstream_host")
	}
	if value["type"] == "chash" {
		if err := hashKeys[value["hash_on"]](value["key"]); err != nil {
			return fmt.Errorf("property \"key\": %w", err)
		}
	}
	return nil
}
