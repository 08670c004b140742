# A route or grant that was not made for this Service is never overwritten.
# flags: --default-gateway edge --default-gateway-namespace infra
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec: {controllerName: tunnelgate.dev/controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: infra}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: c
  namespace: a-b
  creationTimestamp: "2020-01-01T00:00:00Z"
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: c.example.com
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: b-c
  namespace: a
  creationTimestamp: "2024-01-01T00:00:00Z"
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: b-c.example.com
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: web.example.com
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop-web, namespace: infra}
spec:
  parentRefs: [{name: edge}]
  hostnames: [handmade.example.com]
  rules: [{}]
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: api.example.com
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: api-backend, namespace: shop}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: elsewhere}]
  to: [{group: "", kind: Service}]
