# Written by `make manifests`, from ../chart.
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
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: routefeed}
      containers:
        - name: routefeed
          image: "routefeed"
          args: [run, --config, /etc/routefeed/routefeed.yaml, --admin, ":9090"]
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
          volumeMounts:
            - {name: config, mountPath: /etc/routefeed, readOnly: true}
      volumes:
        - name: config
          configMap: {name: "routefeed"}
