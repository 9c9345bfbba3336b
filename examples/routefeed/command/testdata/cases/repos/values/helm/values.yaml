ingress:
  enabled: true
  apiVersion: networking.k8s.io/v1
