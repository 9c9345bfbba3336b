package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/resolve/secrets"
)

// dialectFlags are those that stand for a controller's own.
type dialectFlags struct {
	nginx        plugins.NginxConfig
	defaultClass string
	// ofEitherSide is set for diff, whose other side may have the dialect.
	ofEitherSide bool
}

func (f *dialectFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.nginx.ConfigMap, "nginx-configmap", "", "with --dialect nginx, follow the controller's ConfigMap (`NAMESPACE/NAME`)")
	flags.StringVar(&f.nginx.DefaultBackend, "nginx-default-backend", "", "with --dialect nginx, send what no rule takes to this Service (`NAMESPACE/NAME`)")
	flags.StringVar(&f.defaultClass, "default-class", "", "take Ingresses without a class to be of this one (`NAME`)")
	flags.StringVar(&f.nginx.TCPServices, "nginx-tcp-services", "", "with --dialect nginx, route the TCP ports of this ConfigMap (`NAMESPACE/NAME`)")
	flags.StringVar(&f.nginx.UDPServices, "nginx-udp-services", "", "with --dialect nginx, route the UDP ports of this ConfigMap (`NAMESPACE/NAME`)")
	for _, name := range []string{"nginx-tcp-services", "nginx-udp-services", "nginx-configmap", "nginx-default-backend", "default-class"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
	f.nginx.DefaultServer, f.ofEitherSide = cmd.Name() == "proxy", cmd.Name() == "diff"
}

// addDialect adds the resolvers that --dialect and its flags ask for.
func (in *input) addDialect(assembly *routefeed.Assembly, env routefeed.Env) (err error) {
	f := &in.dialectFlags
	if f.defaultClass != "" {
		if in.ingressOnly || in.config != "" {
			return errors.New("--default-class does not go with --ingress-only or --config; a config has the key default of the resolver class")
		}
		assembly.Add(routefeed.Resolve(class.New(class.WithDefault(f.defaultClass))))
	}
	var dialect resolve.Resolver
	switch {
	case in.dialect.value == "nginx":
		dialect, err = f.nginx.Resolver()
	case f.nginx.ConfigMap+f.nginx.DefaultBackend != "" && !f.ofEitherSide:
		return errors.New("--nginx-configmap and --nginx-default-backend need --dialect nginx")
	case f.nginx.TCPServices+f.nginx.UDPServices != "" && !f.ofEitherSide:
		return errors.New("--nginx-tcp-services and --nginx-udp-services need --dialect nginx")
	case in.dialect.value == dialectNone:
		return nil
	default:
		dialect, err = in.app.registry.Resolver(in.dialect.value, env)
	}
	assembly.Add(routefeed.Resolve(dialect))
	if len(in.files) > 0 && in.config == "" && !in.ingressOnly {
		// A login without its Secret fails, as in the proxy.
		if in.strict {
			assembly.Add(routefeed.Resolve(secrets.New()))
		} else {
			assembly.Add(routefeed.Resolve(secrets.ForManifests()))
		}
	}
	return err
}
