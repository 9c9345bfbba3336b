# Where you have pushed the result of `make image`.
image: routefeed:dev
imagePullSecrets: []

# Stand in for ingress-nginx: take its controller name and the class nginx, and
# read Ingresses, their annotations and its settings as it does.
ingressNginx: false
# The keys of its ConfigMap. If this is null, an install copies those of the
# ConfigMap ingress-nginx/ingress-nginx-controller, and fails without it.
nginxSettings: null

# The name of the GatewayClass and of the IngressClass, and their controller name.
# They default to routefeed and routefeed.dev/gateway, or to those of ingress-nginx.
className: ""
controllerName: ""
# Give the class to new Ingresses that name none.
defaultClass: false

# Further kinds of route: route (OpenShift) and ingressroute (Traefik).
extraKinds: []
# Further flags of `routefeed proxy`, such as --default-certificate=NAMESPACE/NAME.
extraArgs: []

service:
  type: LoadBalancer
  annotations: {}
  # Local keeps the clients' addresses, which allow lists depend on.
  externalTrafficPolicy: Local
  # Ingresses use 80 and 443. Add the port of each further listener.
  ports:
    - {name: http, port: 80}
    - {name: https, port: 443}

replicas: 2
# A replica that is told to stop is unready but serves on for the delay, while
# load balancers learn of it. Requests in flight then have the timeout.
drainDelaySeconds: 10
drainTimeoutSeconds: 25

cpuRequest: 100m
memoryRequestMiB: 128
memoryLimitMiB: 512
# With null the platform picks the user, as OpenShift does.
runAsUser: 65532
podAnnotations: {}
nodeSelector: {}
tolerations: []

# The name of a ConfigMap with a routefeed.yaml to run in place of Gateway mode.
# The chart then makes no Service, classes or roles; see `routefeed rbac`.
configMap: ""
