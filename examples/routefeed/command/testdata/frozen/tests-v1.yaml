# Do not edit: this is version 1 of the test file, with every key.
version: 1
tests:
  - {name: a post, url: "https://shop.test/cart", method: POST, gateway: default/edge/https, backend: "default/web:80", host: shop.test, path: /cart}
  - {url: admin.test, ingressClass: nginx, backends: ["web:http"]}
  - {url: "https://shop.test/old", redirect: "https://new.test/old", status: 302}
  - {url: none.test, noRoute: true}
  - {name: this fails, url: "https://shop.test/cart?v=2", headers: {X-Beta: on}, backends: {web: 9, gone: 1}}
