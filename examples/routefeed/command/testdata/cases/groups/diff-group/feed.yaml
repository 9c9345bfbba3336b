version: 1
resolvers: [{type: group}]
