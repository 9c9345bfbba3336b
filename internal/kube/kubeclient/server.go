// Package kubeclient reads and writes the kinds that a [source.Resource]
// describes. It stands in for client-go's clientset, scheme and discovery,
// which would link every API group into the program.
package kubeclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/routefeed/routefeed/source"
)

// The defaults for a config that leaves these at zero. client-go's own 5
// requests a second would take 40 seconds to page through 100,000 objects.
const (
	defaultQPS     = 50
	defaultBurst   = 300
	defaultTimeout = 8 * time.Second
)

// ErrNotServed means that the server lists none of a resource's versions. A
// server that is starting may say so wrongly: see [Server.Ready].
var ErrNotServed = errors.New("the server does not serve this kind")

// A Server is a set of connections to an API server, with one rate limit. It
// is safe for concurrent use.
type Server struct {
	// Timeout is how long a request that costs the server little may take.
	Timeout time.Duration

	config  *rest.Config
	http    *http.Client
	root    *rest.RESTClient
	lookups singleflight.Group
	open    context.Context // ends on Close
	cancel  context.CancelFunc
	conns   *connrotation.Dialer
}

// Connect prepares for requests to the server of config, but makes none yet.
// The caller must call Close.
func Connect(config *rest.Config) (*Server, error) {
	if config == nil {
		return nil, errors.New("the rest.Config is nil")
	}
	config = rest.CopyConfig(config)
	s := &Server{config: config, Timeout: cmp.Or(config.Timeout, defaultTimeout)}
	config.Timeout = 0 // it would end watches too
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	if config.RateLimiter == nil && config.QPS >= 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(cmp.Or(config.QPS, defaultQPS), cmp.Or(config.Burst, defaultBurst))
	}
	s.open, s.cancel = context.WithCancel(context.Background())
	s.conns = connrotation.NewDialer(s.untilClosed(config.Dial))
	config.Dial = s.conns.DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return retryAfter{next} })

	var err error
	if s.http, err = rest.HTTPClientFor(config); err == nil {
		s.root, err = s.restClient(newCodecs(source.Resource{Kind: source.Kind{Kind: "Discovery"}}, schema.GroupVersion{Version: "v1"}))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// untilClosed ends dials on Close, since net/http lets them outlive their request.
func (s *Server) untilClosed(dial connrotation.DialFunc) connrotation.DialFunc {
	if dial == nil {
		dial = (&net.Dialer{Timeout: s.Timeout, KeepAlive: 30 * time.Second}).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.open, cancel)()
		conn, err := dial(ctx, network, address)
		if err == nil && s.open.Err() != nil {
			conn.Close()
			return nil, net.ErrClosed
		}
		return conn, err
	}
}

// Close ends all requests and closes all connections.
func (s *Server) Close() {
	s.cancel()
	s.conns.CloseAll()
}

// Client asks the server which of r's versions it serves, and returns a client
// for the first. Without any, the error is [ErrNotServed].
func (s *Server) Client(ctx context.Context, r source.Resource) (*Client, error) {
	for _, version := range r.Versions {
		served, err := s.resources(ctx, schema.GroupVersion{Group: r.Kind.Group, Version: version})
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(served, func(a metav1.APIResource) bool { return a.Name == r.Plural }) {
			return s.ClientFor(r, version)
		}
	}
	return nil, ErrNotServed
}

// ClientFor returns a client for a version that is known to be served.
func (s *Server) ClientFor(r source.Resource, version string) (*Client, error) {
	codecs := newCodecs(r, schema.GroupVersion{Group: r.Kind.Group, Version: version})
	client, err := s.restClient(codecs)
	if err != nil {
		return nil, err
	}
	return &Client{Version: version, resource: r, rest: client, codecs: codecs}, nil
}

// Ready returns an error unless the server has finished starting. One that
// hides its readiness, as behind some proxies, counts as ready.
func (s *Server) Ready(ctx context.Context) error {
	_, err := s.get(ctx, "/readyz")
	switch {
	case err == nil, apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return nil
	case apierrors.IsInternalError(err):
		return errors.New("the server is not ready, see its /readyz") // its own message lists every check
	}
	return err
}

// LacksCRD reports whether the server says that a resource has no CRD, and so no
// objects. It is false without the right to ask.
func (s *Server) LacksCRD(ctx context.Context, r source.Resource) bool {
	_, err := s.get(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+r.Plural+"."+r.Kind.Group)
	return IsGone(err)
}

// IsGone reports whether the server says that a named object does not exist. A
// path that it does not serve is "not found" too, but tells nothing of any object.
func IsGone(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

// resources lists what the server has in gv. Concurrent callers share a request.
func (s *Server) resources(ctx context.Context, gv schema.GroupVersion) ([]metav1.APIResource, error) {
	path := apiPath(gv) + "/" + gv.String()
	answer := s.lookups.DoChan(path, func() (any, error) {
		var list metav1.APIResourceList
		err := s.getJSON(context.WithoutCancel(ctx), path, &list)
		if err != nil && !apierrors.IsNotFound(err) {
			return list, fmt.Errorf("get %s: %w", path, err)
		}
		return list, nil
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-answer:
		return result.Val.(metav1.APIResourceList).APIResources, result.Err
	}
}

func (s *Server) getJSON(ctx context.Context, path string, into any) error {
	body, err := s.get(ctx, path)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func (s *Server) get(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()
	return whileBusy(ctx, func(ctx context.Context) ([]byte, error) {
		result := s.root.Get().AbsPath(path).MaxRetries(0).Do(ctx)
		body, _ := result.Raw()
		return body, result.Error()
	})
}

func (s *Server) restClient(c *codecs) (*rest.RESTClient, error) {
	config := rest.CopyConfig(s.config)
	config.APIPath = apiPath(c.kind.GroupVersion())
	config.ContentConfig = rest.ContentConfig{GroupVersion: new(c.kind.GroupVersion()), ContentType: jsonType, NegotiatedSerializer: c}
	return rest.RESTClientForConfigAndClient(config, s.http)
}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api"
	}
	return "/apis"
}
