package plugins

import (
	"fmt"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/resolve/nginx"
)

// NginxConfig is the config of the dialect "nginx".
type NginxConfig struct {
	dialect.Classes
	WithoutSSLRedirect bool   `json:"withoutSSLRedirect" doc:"redirect to HTTPS only where an annotation asks for it, as with ssl-redirect: \"false\" in the ConfigMap"`
	ConfigMap          string `json:"configMap" doc:"follow the controller's ConfigMap, NAMESPACE/NAME"`
	DefaultBackend     string `json:"defaultBackend" doc:"send what no rule takes to this Service, NAMESPACE/NAME"`
	TCPServices        string `json:"tcpServices" doc:"open the TCP ports of this ConfigMap, NAMESPACE/NAME"`
	UDPServices        string `json:"udpServices" doc:"open the UDP ports of this ConfigMap, NAMESPACE/NAME"`
	DefaultServer      bool   `json:"defaultServer" doc:"answer /healthz on hosts that no Ingress names, as the controller does; for a proxy"`
	WithoutReadiness   bool   `json:"withoutReadiness" doc:"take a Service without a ready endpoint to have one, for canaries and default backends; for convert"`
}

func registerNginx(r *routefeed.Registry) error {
	return routefeed.RegisterDialect(r, "nginx", "Reads Ingresses and their annotations as ingress-nginx does.", dialect.Nginx,
		func(_ *routefeed.Env, c NginxConfig) (resolve.Resolver, error) { return c.Resolver() })
}

// Resolver returns the dialect.
func (c *NginxConfig) Resolver() (resolve.Resolver, error) {
	options := []nginx.Option{nginx.WithClasses(c.Names...), nginx.WithControllers(c.Controllers...)}
	if c.WithoutSSLRedirect {
		options = append(options, nginx.WithoutSSLRedirect())
	}
	if c.DefaultServer {
		options = append(options, nginx.WithDefaultServer())
	}
	if c.WithoutReadiness {
		options = append(options, nginx.WithoutReadiness())
	}
	for _, ref := range []struct {
		key, text string
		option    func(namespace, name string) nginx.Option
	}{
		{"configMap", c.ConfigMap, nginx.WithConfigMap}, {"defaultBackend", c.DefaultBackend, nginx.WithDefaultBackend},
		{"tcpServices", c.TCPServices, nginx.WithTCPServices}, {"udpServices", c.UDPServices, nginx.WithUDPServices},
	} {
		if ref.text == "" {
			continue
		}
		namespace, name, _ := strings.Cut(ref.text, "/")
		if namespace == "" || name == "" || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%s: %q is not of the form NAMESPACE/NAME", ref.key, ref.text)
		}
		options = append(options, ref.option(namespace, name))
	}
	return nginx.New(options...), nil
}
