# The function hello and its canary hello-next, which gets a fifth of the requests.
# Both are scaled to zero.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: nuclio-agw-hello
  labels:
    nuclio.io/class: apigateway
    nuclio.io/function-name: hello
    nuclio.io/canary-function-name: hello-next
spec:
  rules:
    - host: hello.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: nuclio-hello, port: {name: http}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: nuclio-agw-hello-canary
  labels:
    nuclio.io/class: apigateway
    nuclio.io/function-name: hello
    nuclio.io/canary-function-name: hello-next
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "20"
spec:
  rules:
    - host: hello.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: nuclio-hello-next, port: {name: http}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nuclio-hello}
spec:
  replicas: 0
  selector:
    matchLabels: {nuclio.io/function-name: hello}
  template:
    metadata:
      labels: {nuclio.io/function-name: hello}
    spec:
      containers:
        - name: function
          image: registry.example.com/hello # any server on port 8080
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata: {name: nuclio-hello}
spec:
  selector: {nuclio.io/function-name: hello}
  ports: [{name: http, port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nuclio-hello-next}
spec:
  replicas: 0
  selector:
    matchLabels: {nuclio.io/function-name: hello-next}
  template:
    metadata:
      labels: {nuclio.io/function-name: hello-next}
    spec:
      containers:
        - name: function
          image: registry.example.com/hello-next # any server on port 8080
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata: {name: nuclio-hello-next}
spec:
  selector: {nuclio.io/function-name: hello-next}
  ports: [{name: http, port: 8080}]
