package handlertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/source"
)

func rules(s Subject) []contract.Rule {
	return []contract.Rule{
		{Name: "sample", Text: "the policy is valid, is of the handler's type, and has words for itself", Check: s.checkSample},
		{Name: "admits", Text: "a request that should pass reaches the backend once, and gets its answer", Check: s.checkAdmits},
		{Name: "refuses", Text: "a guard lets a request that should not pass reach neither a backend nor a redirect", Check: s.checkRefuses},
		{Name: "travels", Text: "the policy does the same after a trip through JSON", Check: s.checkTravels},
		{Name: "concurrency", Text: "requests may overlap", Check: s.checkConcurrency},
		{Name: "streams", Text: "an answer that the backend flushes reaches the client at once", Check: s.checkStreams},
		{Name: "secrecy", Text: "the data of its Secrets is in no answer, no log and no encoding", Check: s.checkSecrecy},
	}
}

func (s Subject) checkSample(*testing.T) error {
	switch p := s.Policy.Policy; {
	case p == nil || p.Type != s.Handler.Kind().Name:
		return fmt.Errorf("the sample is no policy of the type %q", s.Handler.Kind().Name)
	case p.Invalid != nil:
		return errors.New(p.Invalid.Message)
	case strings.TrimSpace(p.Text) == "":
		return errors.New("its String method returns nothing")
	case len(p.Secrets) != len(s.Secrets) || len(p.Services) != len(s.Services):
		return fmt.Errorf("it refers to %d Secrets and %d Services, but the subject has %d and %d", len(p.Secrets), len(p.Services), len(s.Secrets), len(s.Services))
	}
	return nil
}

func (s Subject) checkAdmits(t *testing.T) error {
	r := newRig(t, s)
	if got := r.send(s.Admit); got.Code != backendStatus || got.Body.String() != backendBody || r.arrivals.Load() != 1 {
		return fmt.Errorf("the backend got %d requests, and the client %d %q\n%s", r.arrivals.Load(), got.Code, got.Body, r.log.String())
	}
	return nil
}

func (s Subject) checkRefuses(t *testing.T) error {
	if !s.Policy.IsGuard() {
		return nil
	}
	const elsewhere = "behind.example.com"
	for _, r := range []*rig{newRig(t, s), newRig(t, s, source.Filter{Redirect: &source.Redirect{Status: http.StatusFound, Host: elsewhere}})} {
		got := r.send(s.Reject)
		if r.arrivals.Load() > 0 || got.Code < http.StatusMultipleChoices || strings.HasPrefix(got.Header().Get("Location"), "http://"+elsewhere) {
			return fmt.Errorf("the backend got %d requests, and the client %d", r.arrivals.Load(), got.Code)
		}
	}
	return nil
}

func (s Subject) checkTravels(t *testing.T) error {
	data, err := json.Marshal(s.Policy)
	if err != nil {
		return err
	}
	s.Policy = source.Filter{}
	if err := json.Unmarshal(data, &s.Policy); err != nil {
		return err
	}
	return errors.Join(s.checkAdmits(t), s.checkRefuses(t))
}

func (s Subject) checkConcurrency(t *testing.T) error {
	const pairs = 8
	r := newRig(t, s)
	var wg sync.WaitGroup
	for range pairs {
		wg.Go(func() { r.send(s.Admit) })
		if s.Policy.IsGuard() {
			wg.Go(func() { r.send(s.Reject) })
		}
	}
	if wg.Wait(); r.arrivals.Load() != pairs {
		return fmt.Errorf("%d requests should pass, and the backend got %d", pairs, r.arrivals.Load())
	}
	return nil
}

func (s Subject) checkStreams(t *testing.T) error {
	r := newRig(t, s)
	if r.long = true; !r.send(s.Admit).Flushed {
		return errors.New("the flush is lost; give the wrapped writer an Unwrap method")
	}
	return nil
}

func (s Subject) checkSecrecy(t *testing.T) error {
	r := newRig(t, s)
	stored, err := json.Marshal(r.route)
	shown := string(stored)
	for _, change := range []func(*http.Request){s.Admit, s.Reject} {
		got := r.send(change)
		shown += fmt.Sprint(got.Header(), got.Body)
	}
	shown += r.log.String()
	for i, data := range s.Secrets {
		for key, value := range data {
			if len(value) > 0 && strings.Contains(shown, string(value)) {
				return fmt.Errorf("the key %q of Secret %d has leaked", key, i)
			}
		}
	}
	return err
}
