ingress: {enabled: false}
