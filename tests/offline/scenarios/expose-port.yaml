# The port annotation takes a number or a name.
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
  name: number
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: number.example.com
    httproute.controller/port: "9000"
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: name
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: name.example.com
    httproute.controller/port: admin
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
