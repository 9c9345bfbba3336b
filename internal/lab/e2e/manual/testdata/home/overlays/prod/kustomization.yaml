resources: [gateway.yaml, httproutes.yaml, ingresses.yaml, services.yaml]
labels: [{pairs: {stage: prod}}]
