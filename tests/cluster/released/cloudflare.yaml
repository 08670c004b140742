config:
  ingress:
  - {hostname: app.example.com, service: 'http://a.default.svc.cluster.local:80'}
  - hostname: secure.example.com
    originRequest: {connectTimeout: 10, noTLSVerify: true}
    path: ^/admin(/|$)
    service: https://b.default.svc.cluster.local:80
  - {hostname: secure.example.com, service: 'http://a.default.svc.cluster.local:80'}
  - {hostname: web.example.com, service: 'http://web.shop.svc.cluster.local:80'}
  - {service: 'http_status:404'}
  warp-routing: {enabled: false}
id: c0ffee00-0000-4000-8000-000000000002
name: prod.infra.edge
records:
- {comment: 'tunnelgate:c0ffee00-0000-4000-8000-000000000002:73fccb81715a7854', content: c0ffee00-0000-4000-8000-000000000002.cfargotunnel.com,
  name: app.example.com}
- {comment: 'tunnelgate:c0ffee00-0000-4000-8000-000000000002:73fccb81715a7854', content: c0ffee00-0000-4000-8000-000000000002.cfargotunnel.com,
  name: secure.example.com}
- {comment: 'tunnelgate:c0ffee00-0000-4000-8000-000000000002:73fccb81715a7854', content: c0ffee00-0000-4000-8000-000000000002.cfargotunnel.com,
  name: web.example.com}
secret: c2VjcmV0IG9mIGMwZmZlZTAwLTAwMDAtNDAwMC04MDAwLTAwMDAwMDAwMDAwMg==
