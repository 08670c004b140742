# Annotations override the default Gateway, its namespace and its listener.
# flags: --default-gateway edge --default-gateway-namespace infra --default-section-name http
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
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - {name: https, protocol: HTTPS, port: 443, allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: door, namespace: partners}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]
---
apiVersion: v1
kind: Service
metadata:
  name: usual
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: usual.example.com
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
    httproute.controller/section-name: https
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: gateway.example.com
    httproute.controller/gateway: door
    httproute.controller/gateway-namespace: partners
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
