applications:
- allowed_idps: []
  app_launcher_visible: true
  aud: c0ffee00000040008000000000000004c0ffee00000040008000000000000004
  destinations:
  - {type: public, uri: app.example.com/admin}
  domain: app.example.com/admin
  id: c0ffee00000040008000000000000004
  name: app.example.com/admin default tunnelgate:11111111-1111-4111-8111-111111111111:fb70e42b8a84f8c6
  policies:
  - {id: c0ffee00000040008000000000000003, precedence: 1}
  session_duration: 24h
  tags: [tunnelgate]
  type: self_hosted
- allowed_idps: []
  app_launcher_visible: true
  aud: c0ffee00000040008000000000000005c0ffee00000040008000000000000005
  destinations:
  - {type: public, uri: shop.example.com/orders}
  domain: shop.example.com/orders
  id: c0ffee00000040008000000000000005
  name: shop.example.com/orders default tunnelgate:11111111-1111-4111-8111-111111111111:fb70e42b8a84f8c6
  policies:
  - {id: c0ffee00000040008000000000000003, precedence: 1}
  session_duration: 24h
  tags: [tunnelgate]
  type: self_hosted
- allowed_idps: []
  app_launcher_visible: true
  aud: c0ffee00000040008000000000000006c0ffee00000040008000000000000006
  destinations:
  - {type: public, uri: wiki.example.com}
  domain: wiki.example.com
  id: c0ffee00000040008000000000000006
  name: wiki.example.com default tunnelgate:11111111-1111-4111-8111-111111111111:fb70e42b8a84f8c6
  policies:
  - {id: c0ffee00000040008000000000000003, precedence: 1}
  session_duration: 24h
  tags: [tunnelgate]
  type: self_hosted
config:
  ingress:
  - {hostname: app.example.com, service: 'http://127.0.0.1:2001'}
  - {hostname: plain.example.com, service: 'http://a.default.svc.cluster.local:80'}
  - {hostname: shop.example.com, service: 'http://127.0.0.1:2001'}
  - hostname: wiki.example.com
    originRequest:
      access:
        audTag: [c0ffee00000040008000000000000006c0ffee00000040008000000000000006]
        required: true
        teamName: acme
    service: http://b.default.svc.cluster.local:80
  - {service: 'http_status:404'}
  warp-routing: {enabled: false}
id: 11111111-1111-4111-8111-111111111111
name: existing
policies:
- decision: allow
  exclude: []
  id: c0ffee00000040008000000000000003
  include:
  - email: {email: ops@example.com}
  name: People b0093a879925a656 tunnelgate:11111111-1111-4111-8111-111111111111:fb70e42b8a84f8c6
  require: []
  reusable: true
records:
- {comment: 'tunnelgate:11111111-1111-4111-8111-111111111111:fb70e42b8a84f8c6', content: 11111111-1111-4111-8111-111111111111.cfargotunnel.com,
  name: app.example.com}
- {comment: 'tunnelgate:11111111-1111-4111-8111-111111111111:fb70e42b8a84f8c6', content: 11111111-1111-4111-8111-111111111111.cfargotunnel.com,
  name: plain.example.com}
- {comment: 'tunnelgate:11111111-1111-4111-8111-111111111111:fb70e42b8a84f8c6', content: 11111111-1111-4111-8111-111111111111.cfargotunnel.com,
  name: shop.example.com}
- {comment: 'tunnelgate:11111111-1111-4111-8111-111111111111:fb70e42b8a84f8c6', content: 11111111-1111-4111-8111-111111111111.cfargotunnel.com,
  name: wiki.example.com}
secret: c2VjcmV0IG9mIDExMTExMTExLTExMTEtNDExMS04MTExLTExMTExMTExMTExMQ==
tags: [tunnelgate]
