version: 1
sources: [{type: kube, name: west}]
sinks: [{type: print}]
