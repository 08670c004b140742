# An annotated Service gets a route beside the default Gateway and a grant, for its first port.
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
  name: web
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: web.example.com
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: off
  namespace: shop
  annotations:
    httproute.controller/expose: "false"
    httproute.controller/hostname: off.example.com
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
