{{- $name := include "routefeed.name" . }}
{{- $own := print .Release.Namespace "/" $name }}
apiVersion: apps/v1
kind: Deployment
{{ include "routefeed.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ include "routefeed.labels" . }}
  template:
    metadata:
      labels: {{ include "routefeed.labels" . }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if not .Values.configMap }}
      terminationGracePeriodSeconds: {{ add .Values.drainDelaySeconds .Values.drainTimeoutSeconds 5 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        {{- with .Values.runAsUser }}
        runAsUser: {{ int64 . }}
        runAsGroup: {{ int64 . }}
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
        {{- if not .Values.configMap }}
        sysctls: # for the ports 80 and 443, without a capability
          - {name: net.ipv4.ip_unprivileged_port_start, value: "0"}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "routefeed.labels" . }}
      containers:
        - name: routefeed
          image: {{ .Values.image | quote }}
          {{- if .Values.configMap }}
          args: [run, --config, /etc/routefeed/routefeed.yaml, --admin, ":9090"]
          {{- else }}
          args:
            - proxy
            - {{ print "--controller-name=" (include "routefeed.controller" .) | quote }}
            - "--address=::"
            - --publish-service={{ $own }}
            - --lease={{ $own }}
            - --admin=:9090
            - --drain-delay={{ .Values.drainDelaySeconds }}s
            - --drain-timeout={{ .Values.drainTimeoutSeconds }}s
            {{- with .Values.extraKinds }}
            - --kinds=standard,{{ join "," . }}
            {{- end }}
            {{- if .Values.ingressNginx }}
            - --dialect=nginx
            - --nginx-configmap={{ $own }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- end }}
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
              value: {{ div (mul .Values.memoryLimitMiB 88) 100 }}MiB
          resources:
            requests: {cpu: {{ .Values.cpuRequest | quote }}, memory: {{ int64 .Values.memoryRequestMiB }}Mi}
            limits: {memory: {{ int64 .Values.memoryLimitMiB }}Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- with .Values.configMap }}
          volumeMounts:
            - {name: config, mountPath: /etc/routefeed, readOnly: true}
      volumes:
        - name: config
          configMap: {name: {{ quote . }}}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "routefeed.metadata" . }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ include "routefeed.labels" . }}
