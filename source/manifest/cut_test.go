package manifest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARouteThatIsCutShortIsAFault(t *testing.T) {
	const head = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: a}\n"
	for name, cut := range map[string]string{"before spec": head, "after spec": head + "spec:\n"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir+"/a.yaml", head+"spec: {hostnames: [a.test]}")
			r := watch(t, time.Hour, WithPaths(dir))
			write(t, dir+"/a.yaml", cut)
			assert.Eventually(t, func() bool { return strings.Contains(r.findings(), "may be cut short") }, time.Minute, 5*time.Millisecond)
		})
	}
}
