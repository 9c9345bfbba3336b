// Package policy has the built-in policies. They are data alone, and belong to no
// controller: dialects, adapters and [Spec] fill them in, and the handlers below
// sink/proxy apply them, through the same door as a third party's.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

// A Secret names one. Without a namespace it is beside the policy.
type Secret struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (s Secret) refs() []source.SecretRef {
	return []source.SecretRef{{Namespace: s.Namespace, Name: s.Name}}
}

func (s Secret) validate() error { return in("secret.name", validate.Name(s.Name)) }

// A Service names a port of one. Without a namespace it is beside the policy.
type Service struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Port      int32  `json:"port"`
}

func (s *Service) refs() []source.Target {
	if s == nil {
		return nil
	}
	return []source.Target{source.ServiceTarget(s.Namespace, s.Name, s.Port)}
}

func (s *Service) validate() error {
	if s == nil {
		return nil
	}
	if s.Port < 1 || s.Port > 65535 {
		return fmt.Errorf("service.port: %d is not from 1 to 65535", s.Port)
	}
	return in("service.name", validate.Name(s.Name))
}

// in names the field of an error, which may be nil.
func in(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}

func check(ok bool, field, advice string) error {
	if ok {
		return nil
	}
	return in(field, errors.New(advice))
}

func checkRefusal(status int) error {
	return check(status == 0 || status >= http.StatusBadRequest && status < 600, "status", "use one from 400 to 599")
}

func checkHeaderNames(field string, names ...string) error {
	if i := slices.IndexFunc(names, func(name string) bool { return !httpguts.ValidHeaderFieldName(name) }); i >= 0 {
		return fmt.Errorf("%s: %q is no header name", field, names[i])
	}
	return nil
}

// A Header is a name, and a value that may depend on the request.
type Header struct {
	Name  string   `json:"name"`
	Value Template `json:"value"`
}

func checkHeaders(field string, headers []Header) (err error) {
	for _, h := range headers {
		err = cmp.Or(err, checkHeaderNames(field, h.Name), in(field+" "+h.Name, h.Value.Validate()))
	}
	return err
}

// listed is how many values of a list a policy's String names.
const listed = 4
