// Package keypairs gives certificates and their keys to the sinks that end TLS.
//
// Such a sink lists [Item] in its needs, and brings the resolver. No other sink
// gets them, and a key prints and encodes as nothing. On a cluster the resolver
// takes the right to read Secrets.
package keypairs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Item is the type of a [Certificate].
const Item source.ItemType = "keypair"

// A Certificate is what to show to the clients that ask for a host. Of several
// Ingresses of one entry that offer one for the same host, the oldest wins.
type Certificate struct {
	// Entry is the listener, or the class of the Ingress.
	Entry *source.Entry `json:"entry,omitempty"`
	// Host is a name, a wildcard, or empty for any host. A listener's wildcard
	// covers any number of labels, and that of an Ingress one.
	Host string `json:"host"`
	// Index counts the certificates of a listener.
	Index  int        `json:"index,omitempty"`
	Secret source.Ref `json:"secret"`
	// Data has the chain under "tls.crt" and the key under "tls.key". They belong
	// together, and are PEM and nothing else.
	Data source.SecretData `json:"-"`
}

// ItemType returns [Item].
func (*Certificate) ItemType() source.ItemType { return Item }

// ItemID is equal for certificates with the same entry, host and index.
func (c *Certificate) ItemID() string {
	return source.JoinID(c.Entry.ItemID(), c.Host, strconv.Itoa(c.Index))
}

// PEM returns the chain and then the key, as most servers read them from one file.
func (c *Certificate) PEM() []byte {
	return slices.Concat(c.Data.Reveal()[corev1.TLSCertKey], c.Data.Reveal()[corev1.TLSPrivateKeyKey])
}

// secrets holds data that is not loaded for a Secret without a usable pair.
var secrets = resolve.NewInput(kinds.Secret, func(s *corev1.Secret) (source.SecretData, bool) { return pairIn(s.Data), true })

func pairIn(data map[string][]byte) source.SecretData {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil { // which may quote the input
		return source.SecretData{}
	}
	var chain []byte
	for _, der := range pair.Certificate {
		if _, err := x509.ParseCertificate(der); err != nil {
			return source.SecretData{}
		}
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		return source.SecretData{}
	}
	return source.NewSecretData(map[string][]byte{
		corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	})
}

// New returns the resolver named "keypairs".
func New() resolve.Resolver {
	return resolve.New(resolve.Description{
		Name:     "keypairs",
		Stage:    resolve.StageCheck + 5, // after the grants
		Inputs:   []resolve.Dependency{secrets},
		Subjects: []source.Resource{kinds.Gateway, kinds.ListenerSet},
	}, func(o *resolve.Object) error {
		if g, ok := attach.GatewayFact.Get(o.Facts); ok && !g.Excluded {
			offerForListeners(o)
		} else if len(o.Routes) > 0 && o.Routes[0].Unattached == "" {
			offerForHosts(o)
		}
		return nil
	})
}

func load(o *resolve.Object, namespace, name string) (Certificate, *source.Problem) {
	data, found := secrets.Get(o, namespace, name)
	c := Certificate{Secret: source.Ref{Source: o.Origin.Source, Kind: kinds.Secret.Kind.Kind, Namespace: namespace, Name: name}, Data: data}
	why := "does not exist; create it or correct the name"
	if data.Loaded() {
		return c, nil
	} else if found {
		why = "does not have a PEM certificate under tls.crt with its unencrypted key under tls.key; correct it"
	}
	return c, &source.Problem{Code: source.CodeMissingSecret, Message: fmt.Sprintf("Secret %s/%s %s", namespace, name, why)}
}

func offerForListeners(o *resolve.Object) {
	attach.CheckReferences(o, func(ref attach.Reference) (problem *source.Problem) {
		if ref.Use != attach.CACertificate {
			_, problem = load(o, ref.To.Namespace, ref.To.Name)
		}
		return problem
	})
	for _, item := range o.Items {
		entry, ok := item.(*source.Entry)
		if !ok || entry.Listener == nil {
			continue
		}
		for i, ref := range entry.Listener.Certificates {
			if ref.Invalid != nil {
				continue
			}
			if c, problem := load(o, ref.Namespace, ref.Name); problem == nil {
				c.Entry, c.Host, c.Index = entry, entry.Listener.Hostname, i
				o.Items = append(o.Items, &c)
			}
		}
	}
}

// offerForHosts takes an entry without hosts to be for those of the rules that no
// other entry covers.
func offerForHosts(o *resolve.Object) {
	offered := map[string]bool{}
	for i, entry := range o.Routes[0].TLS { // every route lists them all
		c, problem := Certificate{Secret: o.Origin.Ref, Data: pairIn(entry.Inline.Reveal())}, (*source.Problem)(nil)
		if entry.Secret != "" {
			c, problem = load(o, o.Origin.Namespace, entry.Secret)
		} else if !c.Data.Loaded() {
			continue // asks for the default certificate
		}
		if problem != nil {
			o.Findf(source.Warning, problem.Code, fmt.Sprintf("spec.tls[%d].secretName", i), "%s", problem.Message).
				Reason = string(gatewayv1.ListenerReasonInvalidCertificateRef)
			continue
		}
		hosts := slices.Clone(entry.Hosts)
		for j := range o.Routes {
			if own, _ := o.Routes[j].Certificate(); len(entry.Hosts)+len(own.Hosts) == 0 && own.Secret == entry.Secret {
				hosts = append(hosts, o.Routes[j].Host)
			}
		}
		for _, host := range hosts {
			if !offered[host] {
				offered[host], c.Entry, c.Host = true, o.Routes[0].Entry, host
				o.Items = append(o.Items, new(c))
			}
		}
	}
}
