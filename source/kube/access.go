package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/internal/kube/kubeclient"
)

// checkAccess tries a small list and a watch of everything that will be read,
// so that the start fails at once, with all missing rights in one error.
func checkAccess(ctx context.Context, watchers []*watcher) error {
	denials := make([]denial, len(watchers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, w := range watchers {
		if w.Optional {
			continue
		}
		group.Go(func() (err error) {
			denials[i], err = w.probe(ctx)
			return err
		})
	}
	if err := group.Wait(); apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the credentials were refused: %w", err)
	} else if err != nil {
		return err
	}

	denials = slices.DeleteFunc(denials, func(d denial) bool { return d.cause == nil })
	if len(denials) == 0 {
		return nil
	}
	var missing strings.Builder
	for _, d := range denials {
		fmt.Fprintf(&missing, "\n\t%s %s", strings.Join(d.verbs, ", "), d.what)
	}
	return fmt.Errorf("missing permissions, grant them or read less:%s\nthe first refusal: %w", &missing, denials[0].cause)
}

// A denial holds the verbs that the server forbids on one resource.
type denial struct {
	what  string
	verbs []string
	cause error
}

func (w *watcher) probe(ctx context.Context) (denial, error) {
	d := denial{what: w.String()}
	if ctx.Err() != nil {
		return d, ctx.Err()
	}
	client, err := w.server.Client(ctx, w.Resource)
	if errors.Is(err, kubeclient.ErrNotServed) {
		return d, nil
	} else if err != nil {
		return d, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.server.Timeout)
	defer cancel()
	judge := func(verb string, err error) error {
		switch {
		case apierrors.IsForbidden(err):
			d.verbs = append(d.verbs, verb)
			if d.cause == nil {
				d.cause = err
			}
		case err != nil && !apierrors.IsNotFound(err) && !apierrors.IsTooManyRequests(err): // these two pass with time
			return w.failure(verb, err)
		}
		return nil
	}

	// Without the label selector, the server can stop at the first object.
	_, page, err := client.List(ctx, w.namespace, metav1.ListOptions{FieldSelector: w.Fields, Limit: 1})
	if err := judge("list", err); err != nil {
		return d, err
	}
	watch, err := client.Watch(ctx, w.namespace, metav1.ListOptions{FieldSelector: w.Fields, ResourceVersion: page.ResourceVersion})
	if err == nil {
		watch.Stop()
	}
	err = judge("watch", err)
	return d, err
}
