// Package keypairs gives certificates and their keys to the sinks that end TLS.
//
// Such a sink lists [Item] in its needs, and brings the resolver. No other sink
// gets them, and a key prints and encodes as nothing. On a cluster the resolver
// takes the right to read Secrets.
package keypairs

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/keypair"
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

var secrets = resolve.NewInput(kinds.Secret, func(s *corev1.Secret) (pair, bool) { return pairIn(s.Data), true })

// A pair has data, or else a flaw.
type pair struct {
	data source.SecretData
	flaw string
}

// pairIn writes the PEM anew, which leaves out whatever else the text holds.
func pairIn(data map[string][]byte) pair {
	parsed, flaw := keypair.Parse(data)
	if parsed == nil {
		return pair{flaw: flaw}
	}
	var chain []byte
	for _, der := range parsed.Certificate {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	key, err := x509.MarshalPKCS8PrivateKey(parsed.PrivateKey)
	if err != nil {
		return pair{flaw: "has a kind of key that PKCS #8 cannot hold"}
	}
	return pair{data: source.NewSecretData(map[string][]byte{
		corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	})}
}

// in returns the pair as the certificate that an object holds.
func (p pair) in(object source.Ref) (Certificate, *source.Problem) {
	if p.flaw != "" {
		return Certificate{}, keypair.Flawed(object, p.flaw)
	}
	return Certificate{Secret: object, Data: p.data}, nil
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
	ref := keypair.Secret(namespace, name)
	p, found := secrets.Get(o, namespace, name)
	if !found {
		return Certificate{}, keypair.Missing(ref)
	}
	c, problem := p.in(ref)
	c.Secret.Source = o.Origin.Source
	return c, problem
}

func loadEntry(o *resolve.Object, entry source.TLS) (Certificate, *source.Problem) {
	if entry.Inline.Loaded() {
		return pairIn(entry.Inline.Reveal()).in(o.Origin.Ref)
	}
	return load(o, o.Origin.Namespace, entry.Secret)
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

// offerForHosts offers the first certificate for each host.
func offerForHosts(o *resolve.Object) {
	offered := map[string]bool{}
	for offer := range keypair.Offers(o, loadEntry) {
		if c := offer.Pair; !offered[offer.Host] {
			offered[offer.Host], c.Entry, c.Host = true, o.Routes[0].Entry, offer.Host
			o.Items = append(o.Items, &c)
		}
	}
}
