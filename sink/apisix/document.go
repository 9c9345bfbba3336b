package apisix

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
)

// An upstreamDoc is an upstream in the Admin API's form, as far as the sink
// sets it.
type upstreamDoc struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	Nodes  nodeList          `json:"nodes"`
	settings
	// raw has the settings as APISIX gave them, for an upstream of others.
	raw fields
}

// settings are the fields that a policy decides.
type settings struct {
	Type         string   `json:"type,omitempty"`
	HashOn       string   `json:"hash_on,omitempty"`
	Key          string   `json:"key,omitempty"`
	Scheme       string   `json:"scheme,omitempty"`
	Retries      *int     `json:"retries,omitempty"`
	Timeout      *timeout `json:"timeout,omitempty"`
	Checks       *checks  `json:"checks,omitempty"`
	PassHost     string   `json:"pass_host,omitempty"`
	UpstreamHost string   `json:"upstream_host,omitempty"`
}

// All times are in seconds.
type timeout struct {
	Connect float64 `json:"connect"`
	Send    float64 `json:"send"`
	Read    float64 `json:"read"`
}

type checks struct {
	Active  *check `json:"active,omitempty"`
	Passive *check `json:"passive,omitempty"`
}

// A passive check has only Type, Healthy and Unhealthy.
type check struct {
	Type        string     `json:"type,omitempty"`
	Timeout     float64    `json:"timeout,omitempty"`
	Concurrency int        `json:"concurrency,omitempty"`
	Host        string     `json:"host,omitempty"`
	Port        int32      `json:"port,omitempty"`
	Path        string     `json:"http_path,omitempty"`
	Verify      *bool      `json:"https_verify_certificate,omitempty"`
	Headers     []string   `json:"req_headers,omitempty"`
	Healthy     thresholds `json:"healthy,omitzero"`
	Unhealthy   thresholds `json:"unhealthy,omitzero"`
}

type thresholds struct {
	Interval     int   `json:"interval,omitempty"`
	Statuses     []int `json:"http_statuses,omitempty"`
	Successes    int   `json:"successes,omitempty"`
	HTTPFailures int   `json:"http_failures,omitempty"`
	TCPFailures  int   `json:"tcp_failures,omitempty"`
	Timeouts     int   `json:"timeouts,omitempty"`
}

type node struct {
	Host   string `json:"host"`
	Port   int32  `json:"port,omitempty"`
	Weight int    `json:"weight"`
}

// A nodeList is nil if it is empty.
type nodeList []node

func (l nodeList) MarshalJSON() ([]byte, error) {
	return json.Marshal(append([]node{}, l...)) // never null
}

// UnmarshalJSON also takes the form that maps addresses to weights. It keeps
// what it can read of others' upstreams, which may hold anything.
func (l *nodeList) UnmarshalJSON(data []byte) error {
	var weights map[string]int
	if json.Unmarshal(data, &weights) == nil {
		for address, weight := range weights {
			*l = append(*l, node{Host: address, Weight: weight})
		}
		return nil
	}
	var nodes []node
	_ = json.Unmarshal(data, &nodes)
	*l = append(*l, nodes...)
	return nil
}

// readList returns the upstreams in a list, by id.
func readList(body []byte) (map[string]*upstreamDoc, error) {
	var page struct {
		Total *int            `json:"total"`
		List  json.RawMessage `json:"list"`
	}
	var entries []struct {
		Key   string          `json:"key"`
		Value json.RawMessage `json:"value"`
	}
	// Lua has one kind of empty table, so an empty list may come as {}.
	if json.Unmarshal(body, &page) != nil || page.Total == nil ||
		!bytes.Equal(page.List, []byte("{}")) && json.Unmarshal(page.List, &entries) != nil {
		return nil, errors.New("the answer is not a list from the Admin API of APISIX 3; check the address")
	}
	all := make(map[string]*upstreamDoc, len(entries))
	for _, entry := range entries {
		doc := &upstreamDoc{}
		_ = json.Unmarshal(entry.Value, doc) // a field of another type stays zero, and so differs
		if doc.Labels[scopeLabel] != wholeScope {
			_ = json.Unmarshal(entry.Value, &doc.raw)
			maps.DeleteFunc(doc.raw, func(name string, _ any) bool { return !slices.Contains(settingNames, name) })
		}
		all[path.Base(entry.Key)] = doc
	}
	return all, nil
}
