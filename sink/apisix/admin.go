package apisix

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/routefeed/routefeed/sink"
)

const (
	requestTimeout = 30 * time.Second
	maxAnswer      = 256 << 20
	maxMessage     = 500
)

var errInUse = errors.New("still in use")

// An outage is an error that any other request would get too.
type outage struct{ error }

func isOutage(err error) bool { return errors.As(err, &outage{}) }

// An admin is the Admin API's collection of upstreams.
type admin struct {
	url  string
	http http.Client
	term <-chan struct{} // whose end closes the idle connections
}

// newAdmin never quotes the address, which may hold a key by mistake.
func newAdmin(address string) (*admin, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("write the address of the Admin API, such as http://apisix-admin:9180")
	case u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		return nil, errors.New("the address must have no user, query or fragment; the key comes from a file or the environment")
	}
	const prefix = "/apisix/admin"
	return &admin{
		url: strings.TrimSuffix(strings.TrimRight(u.String(), "/"), prefix) + prefix + "/upstreams",
		http: http.Client{
			Timeout:   requestTimeout,
			Transport: &http.Transport{MaxIdleConnsPerHost: inFlight, IdleConnTimeout: requestTimeout},
			// A redirect would take the key along to any host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// A session makes the requests of one batch.
type session struct {
	*admin
	key    string
	logger *slog.Logger
}

func (a *admin) open(ctx context.Context, key Key) (*session, error) {
	if done := ctx.Done(); done != a.term {
		a.term = done
		context.AfterFunc(ctx, a.http.CloseIdleConnections)
	}
	text, err := key.read()
	return &session{admin: a, key: text}, err
}

// list returns all upstreams by id. It asks for no pages, since APISIX reads and
// sorts them all for each.
func (s *session) list(ctx context.Context) (map[string]*upstreamDoc, error) {
	status, body, err := s.send(ctx, http.MethodGet, "", nil)
	var answer struct{ Message string }
	switch {
	case err != nil:
		return nil, err
	case status == http.StatusNotFound && json.Unmarshal(body, &answer) == nil && answer.Message == "Key not found":
		return map[string]*upstreamDoc{}, nil // its etcd has been emptied
	case status != http.StatusOK:
		return nil, fmt.Errorf("list the upstreams: %s", s.describe(status, body))
	}
	all, err := readList(body)
	if err != nil {
		return nil, fmt.Errorf("list the upstreams: %w", err)
	}
	return all, nil
}

// write sends a PUT or a PATCH. A PATCH of an upstream that is gone is no error.
func (s *session) write(ctx context.Context, method, id string, content any) error {
	data, err := json.Marshal(content)
	if err != nil {
		return sink.Permanent(err)
	}
	status, body, err := s.send(ctx, method, "/"+url.PathEscape(id), data)
	if err != nil || status == http.StatusOK || status == http.StatusCreated || status == http.StatusNotFound && method == http.MethodPatch {
		return err
	}
	err = fmt.Errorf("write the upstream %s: %s", id, s.describe(status, body))
	if status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge {
		return sink.Permanent(err)
	}
	return err
}

// delete never forces, which would leave routes that answer with an error.
func (s *session) delete(ctx context.Context, id string) error {
	status, body, err := s.send(ctx, http.MethodDelete, "/"+url.PathEscape(id), nil)
	switch {
	case err != nil || status == http.StatusNotFound:
		return err
	case status == http.StatusOK:
		s.logger.Info("deleted an upstream whose backend is gone", "upstream", id)
		return nil
	case status == http.StatusBadRequest:
		return fmt.Errorf("delete the upstream %s: %w: %s", id, errInUse, s.describe(status, body))
	}
	return fmt.Errorf("delete the upstream %s: %s", id, s.describe(status, body))
}

// send returns an error only in an outage.
func (s *session) send(ctx context.Context, method, suffix string, content []byte) (status int, body []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, s.url+suffix, bytes.NewReader(content))
	if err != nil {
		return 0, nil, s.unreachable(err)
	}
	req.Header.Set("X-API-KEY", s.key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.http.Do(req)
	if err != nil {
		return 0, nil, s.unreachable(err)
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswer)); err != nil {
		return 0, nil, s.unreachable(err)
	}
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		return 0, nil, outage{errors.New("APISIX answered 401 Unauthorized; check the admin key and its role")}
	case http.StatusForbidden:
		return 0, nil, outage{errors.New("APISIX answered 403 Forbidden; check that its allow_admin lists this host")}
	}
	return resp.StatusCode, body, nil
}

// unreachable leaves out addresses and ids, which differ from try to try: the
// text ends up in conditions, and each new one would be another write.
func (s *session) unreachable(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		err = opErr.Err
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		err = errors.New("cannot look up " + dnsErr.Name)
	}
	return outage{errors.New("reach APISIX: " + s.clean(err.Error()))}
}

func (s *session) describe(status int, body []byte) string {
	text := strings.TrimSpace("APISIX answered " + strconv.Itoa(status) + " " + http.StatusText(status))
	var answer struct {
		Message string `json:"error_msg"`
	}
	if json.Unmarshal(body, &answer) == nil && answer.Message != "" {
		text += ": " + s.clean(answer.Message)
	}
	return text
}

// clean makes another program's text fit for an error. It may echo the key.
func (s *session) clean(text string) string {
	quoted := strconv.Quote(s.key)
	text = strings.NewReplacer(s.key, "[key]", quoted[1:len(quoted)-1], "[key]", url.QueryEscape(s.key), "[key]").Replace(text)
	if len(text) > maxMessage {
		text = text[:maxMessage] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
