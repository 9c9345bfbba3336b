version: 1
tests:
  - {url: "http://admin.example.com/", backend: admin}
