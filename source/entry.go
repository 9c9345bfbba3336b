package source

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An Entry is a door that routes are served through: an ingress class, a group
// within one, or a Gateway's listener. Only routes of one entry conflict.
//
// Routes point to their entry. Listeners and IngressClasses are also items of
// their own, since a listener without routes still has a port and still hides
// a broader one.
type Entry struct {
	// Class is the name of the ingress class or of the GatewayClass.
	Class string `json:"class,omitempty"`
	// Controller is the class's controller name, if the class is known.
	Controller string `json:"controller,omitempty"`
	// Group names a group of Ingresses within the class.
	Group string `json:"group,omitempty"`
	// Listener is nil for an ingress class.
	Listener *Listener `json:"listener,omitempty"`
}

// A Listener is a port of a Gateway, for some hosts.
type Listener struct {
	Gateway Ref `json:"gateway"`
	// Parent declares the listener: the Gateway, or a ListenerSet of it.
	Parent   Ref      `json:"parent"`
	Name     string   `json:"name,omitempty"`
	Protocol Protocol `json:"protocol,omitempty"`
	Port     int32    `json:"port,omitempty"`
	// Hostname is a name, a wildcard of any depth, or empty for any host.
	Hostname     string      `json:"hostname,omitempty"`
	Certificates []SecretRef `json:"certificates,omitempty"`
	// Passthrough marks a TLS listener that leaves the handshake to the targets.
	Passthrough bool `json:"passthrough,omitempty"`
	// Assumed marks a stand-in for a Gateway that partial files do not hold. It
	// answers any scheme, and any port unless it has one.
	Assumed bool `json:"assumed,omitempty"`
	// Attachments are plugins' own data.
	Attachments Attachments `json:"attachments,omitzero"`
}

// A Protocol is what a listener speaks.
type Protocol string

// The protocols of listeners that carry HTTP routes.
const (
	HTTP  Protocol = "HTTP"
	HTTPS Protocol = "HTTPS"
)

// A SecretRef refers to a Secret in the same source. The feed's own items never
// hold a Secret's data.
type SecretRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Invalid says why the Secret must not or cannot be used.
	Invalid *Problem `json:"invalid,omitempty"`
	// Field locates the reference in its object.
	Field string `json:"field,omitempty"`
}

// ItemType returns [EntryItem].
func (*Entry) ItemType() ItemType { return EntryItem }

// ItemID identifies a listener within its source, and a class or group across
// all sources. A nil Entry is the class without a name.
func (e *Entry) ItemID() string {
	id := e.appendID(make([]byte, 0, 128))
	return string(id[:len(id)-1])
}

func (e *Entry) appendID(id []byte) []byte {
	switch {
	case e == nil:
		return append(id, "class|||"...)
	case e.Listener == nil:
		return appendPart(appendPart(append(id, "class|"...), e.Class), e.Group)
	}
	l := e.Listener
	for _, part := range [...]string{l.Parent.Kind, l.Parent.Source, l.Parent.Namespace, l.Parent.Name, l.Name} {
		id = appendPart(id, part)
	}
	if l.Assumed && l.Port != 0 {
		// Nothing but the port may tell two assumed listeners apart.
		id = append(strconv.AppendInt(append(id[:len(id)-1], ':'), int64(l.Port), 10), '|')
	}
	return id
}

// String describes the entry, as in "Gateway infra/edge/https" or "class nginx".
// It is empty for a nil Entry and for the class without a name.
func (e *Entry) String() string {
	switch {
	case e == nil:
		return ""
	case e.Listener != nil && e.Listener.Name == "":
		return e.Listener.Parent.String()
	case e.Listener != nil:
		return e.Listener.Parent.String() + "/" + e.Listener.Name
	case e.Group != "" && e.Class != "":
		return "class " + e.Class + ", group " + e.Group
	case e.Group != "":
		return "group " + e.Group
	case e.Class != "":
		return "class " + e.Class
	}
	return ""
}

// A ListenerName names the listeners of a Gateway, or with Listener just one.
type ListenerName struct{ Namespace, Gateway, Listener string }

// ParseListenerName reads "NAMESPACE/NAME" or "NAMESPACE/NAME/LISTENER".
func ParseListenerName(text string) (ListenerName, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return ListenerName{}, fmt.Errorf("%q is not NAMESPACE/NAME or NAMESPACE/NAME/LISTENER", text)
	}
	parts = append(parts, "")
	return ListenerName{parts[0], parts[1], parts[2]}, nil
}

// Includes reports whether the name covers l, which may be nil.
func (n ListenerName) Includes(l *Listener) bool {
	return l != nil && l.Gateway.Name == n.Gateway && l.Gateway.Namespace == n.Namespace &&
		(n.Listener == "" || n.Listener == l.Name || l.Assumed && l.Name == "")
}
