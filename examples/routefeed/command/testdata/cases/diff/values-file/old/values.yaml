ingress: {enabled: true, host: a.test}
