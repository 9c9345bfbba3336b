# Written by `make manifests`, from ../../chart.
apiVersion: v1
kind: Namespace
metadata:
  name: routefeed
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Logins, address lists and limits for Gateway API routes; see docs/plugins/route-policy.md.
#
# Unknown fields are kept on purpose. If the API server pruned a misspelt one, the route
# would be open; routefeed refuses its requests instead, and says why in the status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routepolicies.routefeed.dev
  labels:
    gateway.networking.k8s.io/policy: inherited
spec:
  group: routefeed.dev
  scope: Namespaced
  names: {kind: RoutePolicy, plural: routepolicies, singular: routepolicy}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Accepted, type: string, jsonPath: '.status.ancestors[0].conditions[?(@.type=="Accepted")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                targetRefs:
                  description: What the policy applies to, in its namespace. Without any, only an ExtensionRef applies it.
                  type: array
                  maxItems: 16
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [group, kind, name]
                    properties:
                      group: {type: string}
                      kind: {type: string}
                      name: {type: string}
                      sectionName: {type: string}
                addresses:
                  description: Admits a client that is not in deny and, if allow is set, is in allow.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    allow: {type: array, minItems: 1, items: {type: string}}
                    deny: {type: array, minItems: 1, items: {type: string}}
                basicLogin:
                  description: Asks for a name and a password, whose hashes are in a Secret.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [secret]
                  properties:
                    secret:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [name]
                      properties:
                        name: {type: string}
                        namespace: {type: string}
                    key: {type: string}
                    keyPerUser: {type: boolean}
                    realm: {type: string}
                    keepHeader: {type: boolean}
                    userHeader: {type: string}
                externalLogin:
                  description: Asks a server, at url or service, about each request.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                anyOf:
                  description: Admits a request that any of its addresses, basicLogin and externalLogin admits.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                rates:
                  description: How often each client may ask, for each replica.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [requests]
                    properties:
                      requests: {type: integer, minimum: 1}
                      seconds: {type: integer, minimum: 1}
                      burst: {type: integer, minimum: 1}
                      exempt: {type: array, minItems: 1, items: {type: string}}
                      status: {type: integer, minimum: 400, maximum: 599}
                connections:
                  description: How many requests each client may have under way, for each replica.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [max]
                  properties:
                    max: {type: integer, minimum: 1}
                    exempt: {type: array, minItems: 1, items: {type: string}}
                    status: {type: integer, minimum: 400, maximum: 599}
                body:
                  description: The longest body that a request may have.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [maxBytes]
                  properties:
                    maxBytes: {type: integer, format: int64, minimum: 1}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: routefeed
  namespace: "routefeed"
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: routefeed}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: routefeed
  namespace: "routefeed"
---
kind: ClusterRole
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "routefeed:routefeed"
rules:
  - verbs:
      - list
      - watch
    apiGroups:
      - ""
    resources:
      - configmaps
      - namespaces
      - secrets
      - services
  - verbs:
      - create
      - get
      - update
    apiGroups:
      - ""
    resources:
      - events
  - verbs:
      - list
      - watch
    apiGroups:
      - apisix.apache.org
    resources:
      - apisixupstreams
  - verbs:
      - list
      - watch
    apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
  - verbs:
      - get
      - list
      - watch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - backendtlspolicies
      - gatewayclasses
      - gateways
      - grpcroutes
      - httproutes
      - listenersets
      - tcproutes
      - tlsroutes
      - udproutes
  - verbs:
      - patch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - backendtlspolicies/status
      - gatewayclasses/status
      - gateways/status
      - grpcroutes/status
      - httproutes/status
      - listenersets/status
      - tcproutes/status
      - tlsroutes/status
      - udproutes/status
  - verbs:
      - list
      - watch
    apiGroups:
      - gateway.networking.k8s.io
    resources:
      - referencegrants
  - verbs:
      - list
      - watch
    apiGroups:
      - networking.k8s.io
    resources:
      - ingressclasses
  - verbs:
      - get
      - list
      - watch
    apiGroups:
      - networking.k8s.io
    resources:
      - ingresses
  - verbs:
      - patch
    apiGroups:
      - networking.k8s.io
    resources:
      - ingresses/status
  - verbs:
      - get
      - list
      - watch
    apiGroups:
      - routefeed.dev
    resources:
      - routepolicies
  - verbs:
      - patch
    apiGroups:
      - routefeed.dev
    resources:
      - routepolicies/status
---
kind: ClusterRoleBinding
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "routefeed:routefeed"
subjects:
  - kind: ServiceAccount
    name: routefeed
    namespace: "routefeed"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "routefeed:routefeed"
---
kind: Role
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "routefeed:routefeed"
  namespace: "routefeed"
rules:
  - verbs:
      - create
    apiGroups:
      - coordination.k8s.io
    resources:
      - leases
  - verbs:
      - get
      - update
    apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - routefeed
---
kind: RoleBinding
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "routefeed:routefeed"
  namespace: "routefeed"
subjects:
  - kind: ServiceAccount
    name: routefeed
    namespace: "routefeed"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "routefeed:routefeed"
---
apiVersion: v1
kind: Service
metadata:
  name: routefeed
  namespace: "routefeed"
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: {app.kubernetes.io/name: routefeed}
  ports:
    - name: http
      port: 80
    - name: https
      port: 443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: routefeed
  namespace: "routefeed"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: routefeed}
  template:
    metadata:
      labels: {app.kubernetes.io/name: routefeed}
    spec:
      serviceAccountName: routefeed
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
        sysctls: # for the ports 80 and 443, without a capability
          - {name: net.ipv4.ip_unprivileged_port_start, value: "0"}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: routefeed}
      containers:
        - name: routefeed
          image: "routefeed"
          args:
            - proxy
            - "--controller-name=routefeed.dev/gateway"
            - "--address=::"
            - --publish-service=routefeed/routefeed
            - --lease=routefeed/routefeed
            - --admin=:9090
            - --drain-delay=10s
            - --drain-timeout=25s
          ports:
            - {name: admin, containerPort: 9090}
          # This one answers during the first list too, so no startup probe is needed.
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 5
          env:
            - name: GOMEMLIMIT # below the limit, so that Go collects garbage first
              value: 450MiB
          resources:
            requests: {cpu: "100m", memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: "routefeed"
spec:
  controller: "routefeed.dev/gateway"
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: "routefeed"
spec:
  controllerName: "routefeed.dev/gateway"
