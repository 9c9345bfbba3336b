# A kind of our own, which examples/configs/custom.yaml describes.
apiVersion: example.com/v1
kind: Site
metadata:
  name: blog
  namespace: press
spec:
  public: true
  domains: [blog.example.com, news.example.com]
  certificate: blog-tls
  apps:
    - name: pages
    - name: comments
      mount: /comments
      port: 8080
