// Package plugins registers the built-in plugins, so that config files can name
// them. Each has a file with its config and its factory.
package plugins

import "github.com/routefeed/routefeed"

var builtIn = []func(*routefeed.Registry) error{
	registerKube,
	registerManifest,
	registerValkeySource,

	registerIngress,
	registerHTTPRoute,
	registerGRPCRoute,
	registerStreamRoutes,
	registerCustom,
	registerMilvus,
	registerRoute,
	registerIngressRoute,

	registerClass,
	registerAttach,
	registerGrant,
	registerEndpoints,
	registerCertificates,
	registerAddresses,
	registerLabels,
	registerBackendTLS,
	registerSecrets,
	registerGroup,
	registerNginx,
	registerUpstreamPolicy,
	registerRoutePolicy,

	registerHandlers,

	registerPrint,
	registerProxy,
	registerGateway,
	registerHAProxy,
	registerStatus,
	registerPolicyStatus,
	registerFinalizer,
	registerAPISIX,
	registerRender,
	registerLabeler,
	registerValkeySink,
	registerPrometheus,
	registerPprof,

	registerLease,
}

// Registry returns a new registry with all built-in plugins. The caller may add
// its own.
func Registry() *routefeed.Registry {
	r := &routefeed.Registry{}
	for _, register := range builtIn {
		if err := register(r); err != nil {
			panic(err) // a mistake in this package
		}
	}
	return r
}
