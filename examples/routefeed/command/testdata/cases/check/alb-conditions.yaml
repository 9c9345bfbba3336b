#= match a.test/ => web
#= match -H 'X-Team: RED-one' a.test/ => beta,next
#= match -H 'X-Team: red-one' b.test/ => beta,next
#= match b.test/ => none
#= match -H 'Alb-Source-Ip: 192.0.2.0/24' a.test/ => staff
#= check => clean
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app
  annotations:
    alb.ingress.kubernetes.io/actions.split: '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"beta","servicePort":"80","weight":1},{"serviceName":"next","servicePort":80,"weight":3}]}}'
    alb.ingress.kubernetes.io/conditions.split: '[{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"X-Team","values":["red*"]}},{"field":"host-header","hostHeaderConfig":{"values":["b.test"]}}]'
    alb.ingress.kubernetes.io/conditions.staff: '[{"field":"source-ip","sourceIpConfig":{"values":["192.0.2.0/24"]}}]'
spec:
  ingressClassName: alb
  rules:
    - host: a.test
      http:
        paths:
          - {path: /*, pathType: ImplementationSpecific, backend: {service: {name: split, port: {name: use-annotation}}}}
          - {path: /*, pathType: ImplementationSpecific, backend: {service: {name: staff, port: {number: 80}}}}
          - {path: /*, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
