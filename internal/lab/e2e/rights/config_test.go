package rights_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/internal/testing/writertest"
)

// rbac returns what the command prints for a config.
func rbac(t *testing.T, file string, args ...string) string {
	var stdout, stderr bytes.Buffer
	code := command.Run(t.Context(), plugins.Registry(), append([]string{"rbac", "--config", file}, args...), command.Streams{Out: &stdout, Err: &stderr})
	require.Zero(t, code, stderr.String())
	return stdout.String()
}

// rightsIn lists what the roles among some manifests allow.
func rightsIn(t *testing.T, manifests string) (rights []access) {
	for document := range strings.SplitSeq(manifests, "---\n") {
		var role rbacv1.Role
		require.NoError(t, yaml.Unmarshal([]byte(document), &role))
		for _, rule := range role.Rules {
			require.Len(t, rule.APIGroups, 1)
			require.LessOrEqual(t, len(rule.ResourceNames), 1)
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					rights = append(rights, access{verb, rule.APIGroups[0], resource, role.Namespace, strings.Join(rule.ResourceNames, "")})
				}
			}
		}
	}
	return rights
}

// A config is a config file, to be pointed at the test's own servers.
type config struct {
	Version        int       `json:"version"`
	Sources        []*plugin `json:"sources"`
	Adapters       any       `json:"adapters,omitempty"`
	Resolvers      []*plugin `json:"resolvers,omitempty"`
	Without        any       `json:"without,omitempty"`
	Sinks          []*plugin `json:"sinks,omitempty"`
	LeaderElection *plugin   `json:"leaderElection,omitempty"`
}

type plugin struct {
	Type   string         `json:"type"`
	Name   string         `json:"name,omitempty"`
	Config map[string]any `json:"config,omitempty"`
	Filter any            `json:"filter,omitempty"`
}

func (p *plugin) set(key string, value any) {
	if p.Config == nil {
		p.Config = map[string]any{}
	}
	p.Config[key] = value
}

// readConfig keeps only the sources and sinks that can run here: no other may
// reach the server or open the port that an example names. No source stays
// optional, which would hide a missing right.
func readConfig(t *testing.T, file string) *config {
	c := &config{}
	require.NoError(t, yaml.Unmarshal([]byte(writertest.File(t, file)), c))
	c.Sources = slices.DeleteFunc(c.Sources, func(p *plugin) bool { return p.Type != "kube" })
	if slices.ContainsFunc(c.Sinks, func(p *plugin) bool { return p.Type == "valkey" }) {
		c.Resolvers = append(c.Resolvers, &plugin{Type: "backendtls"}, &plugin{Type: "upstream-policy"}) // which it brings
	}
	c.Sinks = slices.DeleteFunc(c.Sinks, func(p *plugin) bool { return work[p.Type] == nil && p.Type != "apisix" && p.Type != "print" })
	for _, p := range c.Sinks {
		if p.Type == "apisix" {
			delete(p.Config, "keyEnv")
			p.set("keyFile", tempFile(t, []byte(apisixtest.Key)))
			p.set("url", apisixtest.Start(t).URL)
		}
	}
	if c.LeaderElection != nil {
		c.LeaderElection.set("duration", "6s") // to be renewed sooner
	}
	return c
}

func (c *config) write(t *testing.T) string {
	data, err := yaml.Marshal(c)
	require.NoError(t, err)
	return tempFile(t, data)
}

func tempFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}
