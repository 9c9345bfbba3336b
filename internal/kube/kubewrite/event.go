package kubewrite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed/source"
)

// turnMark numbers the Events on one topic, since their times have only seconds.
const turnMark = "routefeed/turn-v1"

const maxEventMessage = 1024

var events = source.Resource{Kind: source.Kind{Kind: "Event"}, Plural: "events", Versions: []string{"v1"}, Object: &corev1.Event{}, List: &corev1.EventList{}}

// An Event states how an object stands in one matter.
type Event struct {
	// Topic names the matter, if the client's manager reports on several.
	Topic   string
	Warning bool
	// Recovery drops a normal Event unless it follows a warning.
	Recovery        bool
	Reason, Message string
	// RenewAfter, if positive, records a warning again once its last record is that old.
	RenewAfter time.Duration
}

// Renewal is how often the warnings that still hold are recorded again. A server
// keeps Events for an hour by default, and the object would then look healthy.
const Renewal = 20 * time.Minute

// Event records e on the object, unless the last Event on its topic says the
// same. That is looked up in the cluster, so it holds across restarts and
// replicas for as long as the server keeps Events, by default an hour.
//
// A topic has two Event objects at most: the last warning and the last normal one.
func (c *Client) Event(ctx context.Context, origin *source.Origin, e Event) error {
	kind, otherKind := corev1.EventTypeNormal, corev1.EventTypeWarning
	if e.Warning {
		kind, otherKind = otherKind, kind
	}
	e.Message = Truncate(e.Message, maxEventMessage)
	_, err := onConflict(ctx, func() (bool, error) {
		other, err := c.event(ctx, origin, e.Topic, otherKind)
		if err != nil || e.Recovery && !e.Warning && turn(other) == 0 {
			return false, err
		}
		own, err := c.event(ctx, origin, e.Topic, kind)
		if err != nil {
			return false, err
		}
		same := own.Reason == e.Reason && own.Message == e.Message
		aged := e.Warning && e.RenewAfter > 0 && time.Since(own.LastTimestamp.Time) >= e.RenewAfter
		if turn(own) > turn(other) && (same && !aged || e.Recovery && !e.Warning) {
			return false, nil
		}
		if own.LastTimestamp = metav1.Now(); !same {
			own.Reason, own.Message, own.FirstTimestamp, own.Count = e.Reason, e.Message, own.LastTimestamp, 0
		}
		own.Count++
		metav1.SetMetaDataAnnotation(&own.ObjectMeta, turnMark, strconv.Itoa(max(turn(own), turn(other))+1))
		if own.ResourceVersion == "" {
			_, err = c.Create(ctx, events, own)
		} else {
			_, err = c.Update(ctx, events, own)
		}
		return err == nil, err
	})
	if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil // the namespace is on its way out, and the object with it
	}
	return err
}

// event returns the stored Event of a topic and kind, or else a blank one.
func (c *Client) event(ctx context.Context, origin *source.Origin, topic, kind string) (*corev1.Event, error) {
	sum := sha256.Sum256([]byte(source.JoinID(c.manager, origin.Group, origin.Kind, origin.Name, origin.UID, topic, kind)))
	name := strings.TrimRight(origin.Name[:min(len(origin.Name), 200)], ".-") + "." + hex.EncodeToString(sum[:8])
	namespace := cmp.Or(origin.Namespace, metav1.NamespaceDefault)
	stored, err := c.Get(ctx, events, namespace, name)
	if err == nil {
		return source.As[*corev1.Event](stored)
	}
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: schema.GroupVersion{Group: origin.Group, Version: origin.Version}.String(), Kind: origin.Kind,
			Namespace: origin.Namespace, Name: origin.Name, UID: types.UID(origin.UID),
		},
		Type:                kind,
		Source:              corev1.EventSource{Component: c.manager},
		ReportingController: c.manager,
	}, unlessGone(err)
}

func turn(e *corev1.Event) int {
	n, _ := strconv.Atoi(e.Annotations[turnMark]) // a blank Event has had no turn
	return n
}

// Truncate returns text as valid UTF-8 of at most limit bytes, which is how the
// server stores it and so how it compares later.
func Truncate(text string, limit int) string {
	const more = "..."
	if text = strings.ToValidUTF8(text, "?"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(more)], "") + more
}
