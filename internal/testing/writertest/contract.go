package writertest

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/sinktest"
	"github.com/routefeed/routefeed/source/kube"
)

// Contract runs a writer through its kit. Each call of open fills a new
// namespace, and returns a subject without a source whose sink uses config.
func Contract(t *testing.T, cluster *testcluster.Cluster, open func(t *testing.T, config *rest.Config, namespace string) sinktest.Subject) {
	t.Helper()
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		namespace, config, down := cluster.Namespace(t), cluster.Config(), &atomic.Bool{}
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return breaker{next, down} })
		s := open(t, config, namespace)
		s.Source = kube.New(cluster.Config(), kube.WithNamespaces(namespace), kube.WithReferenceNamespaces(namespace))
		s.SetDown = down.Store
		return s
	})
}

type breaker struct {
	next http.RoundTripper
	down *atomic.Bool
}

func (b breaker) RoundTrip(req *http.Request) (*http.Response, error) {
	if b.down.Load() {
		return nil, errors.New("the server is down")
	}
	return b.next.RoundTrip(req)
}
