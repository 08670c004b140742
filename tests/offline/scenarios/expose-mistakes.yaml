# Each mistake in the annotations is reported on its Service.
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
  name: switch
  namespace: shop
  annotations:
    httproute.controller/expose: "yes"
    httproute.controller/hostname: switch.example.com
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: nameless
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: url
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: https://example.com
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: port
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: port.example.com
    httproute.controller/port: "8080"
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: portless
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: portless.example.com
spec: {}
---
apiVersion: v1
kind: Service
metadata:
  name: skip
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: skip.example.com
    httproute.controller/skip-reference-grant: maybe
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
    httproute.controller/prot: admin
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
