apiVersion: v1
entries: {}
generated: "2020"
