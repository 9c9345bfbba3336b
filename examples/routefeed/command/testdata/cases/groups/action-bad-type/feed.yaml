version: 1
sources: [{type: manifest, config: {paths: [app.yaml], partial: true}}]
resolvers: [{type: group}]
