# An override reaches only the listeners that admit the Service's own namespace.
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
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: private, namespace: infra}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: mixed, namespace: infra}
spec:
  gatewayClassName: cf
  listeners:
    - {name: closed, protocol: HTTP, port: 80}
    - {name: open, protocol: HTTPS, port: 443, allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: v1
kind: Service
metadata:
  name: private
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: private.example.com
    httproute.controller/gateway: private
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: mixed
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: mixed.example.com
    httproute.controller/gateway: mixed
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: typo
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: typo.example.com
    httproute.controller/gateway: egde
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: section
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: section.example.com
    httproute.controller/section-name: absent
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
