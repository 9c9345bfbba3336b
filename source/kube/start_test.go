package kube_test

import (
	"context"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
)

// failedStart returns the error of a start that must fail by itself.
func failedStart(t *testing.T, src source.Source) error {
	t.Helper()
	feed, err := routefeed.New(routefeed.From(src), routefeed.To(memory.New()), routefeed.WithLogger(quiet))
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	err = feed.Start(ctx)
	require.NoError(t, ctx.Err(), "the start hangs")
	require.Error(t, err)
	return err
}

func TestBadOptionsAreAllReported(t *testing.T) {
	err := failedStart(t, kube.New(nil, kube.WithNamespaces("Shop"), kube.WithSelector("a in b"), kube.WithResync(-time.Second)))
	for _, text := range []string{"rest.Config is nil", `namespace "Shop"`, `label selector "a in b"`, "resync interval -1s"} {
		assert.ErrorContains(t, err, text)
	}
}

func TestUnreachableServer(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	config := &rest.Config{Host: "https://" + listener.Addr().String(), Timeout: 300 * time.Millisecond}
	config.Insecure = true

	// Nothing accepts, so connections are made and never answered.
	err = failedStart(t, kube.New(config))
	assert.ErrorContains(t, err, config.Host)
	assert.ErrorContains(t, err, "no answer in time")

	require.NoError(t, listener.Close())
	config.Timeout = 0
	err = failedStart(t, kube.New(config))
	assert.ErrorContains(t, err, config.Host)
	assert.ErrorContains(t, err, "connection refused")
}

func TestServerThatStopsAnswering(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Parallel()
	s := newStandIn(t, func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	err := failedStart(t, kube.New(s))
	assert.ErrorContains(t, err, "list ingresses.networking.k8s.io")
}

func TestBadCredentials(t *testing.T) {
	t.Parallel()
	config := rest.AnonymousClientConfig(testcluster.Shared(t).Config())
	config.BearerToken = "not-a-token"
	err := failedStart(t, kube.New(config))
	assert.ErrorContains(t, err, config.Host+": the credentials were refused")
}

func TestMissingRightsAreAllNamed(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	user := c.User(t,
		source.Permission{Group: "networking.k8s.io", Resource: "ingresses", Verbs: []string{"list"}},
		source.Permission{Resource: "services", Verbs: []string{"watch"}},
		source.Permission{Resource: "namespaces", Verbs: []string{"list", "watch"}})
	err := failedStart(t, kube.New(user.Config, kube.WithNamespaces(ns)))
	assert.ErrorContains(t, err, "\twatch ingresses.networking.k8s.io in namespace "+ns+"\n")
	assert.ErrorContains(t, err, "\tlist services cluster-wide\n")
	assert.ErrorContains(t, err, "\tlist, watch gateways.gateway.networking.k8s.io cluster-wide\n")
	assert.NotContains(t, err.Error(), "namespaces cluster-wide")
	assert.True(t, apierrors.IsForbidden(err))
}
