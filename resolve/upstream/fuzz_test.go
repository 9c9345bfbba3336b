package upstream

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source/reach"
)

// Whatever a spec holds, the policy keeps the promises of its type.
func FuzzDefine(f *testing.F) {
	f.Add(`{"loadbalancer":{"type":"chash","key":"uri"},"timeout":{"read":"1s"},"passHost":"rewrite","upstreamHost":"a"}`)
	f.Add(`{"healthCheck":{"active":{"timeout":0.5},"passive":{}},"portLevelSettings":[{"port":1,"passHost":"node"},null,7]}`)
	f.Add(`{"subsets":[{"name":"a","labels":{"a":{}}}],"externalNodes":[{"type":"Domain","name":"a"}],"<<":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		var content any
		if json.Unmarshal([]byte(text), &content) != nil {
			return
		}
		d := define(content)
		require.Equal(t, d, define(content))
		for _, port := range append(d.ports, port{policy: d.policy}) {
			p := port.policy
			require.Equal(t, p.Balancer == reach.ConsistentHash, p.Hash != reach.Hash{})
			require.Equal(t, p.PassHost == reach.HostRewritten, p.Host != "")
			require.True(t, p.Timeouts == reach.Timeouts{} || min(p.Timeouts.Connect, p.Timeouts.Send, p.Timeouts.Read) > 0)
			require.True(t, p.Passive == nil || p.Active != nil)
		}
		for _, s := range d.subsets {
			require.NotZero(t, s.labels)
		}
	})
}

func FuzzParseChoices(f *testing.F) {
	f.Add("cart=v1, spec.rules[0]=v2\n")
	f.Add("=,a==b")
	f.Fuzz(func(t *testing.T, text string) {
		choices, err := parseChoices(text)
		require.True(t, err == nil || choices == nil)
		for _, c := range choices {
			require.NotEmpty(t, c.key)
			require.NoError(t, checkSubsetName(c.subset))
		}
	})
}
