version: 1
tests:
  - url: http://shop.example.com/cart?id=7
    redirect: https://shop.example.com/cart?id=7
    status: 308
  - url: https://shop.example.com/cart/42
    backends: {cart: 90, cart-next: 10}
  - name: testers reach the canary
    url: https://shop.example.com/cart/42
    headers: {X-Cart: next}
    backend: cart-next
  - url: https://shop.example.com/about
    backend: shop/storefront:80
  - url: http://api.example.com/orders/7
    backend: orders
    path: /7
  - url: http://api.example.com/ordersheet
    noRoute: true
