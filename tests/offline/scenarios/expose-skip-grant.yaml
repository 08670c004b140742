# With skip-reference-grant, the backend needs a grant of the user's own.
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
  name: granted
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: granted.example.com
    httproute.controller/skip-reference-grant: "true"
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: denied
  namespace: shop
  annotations:
    httproute.controller/expose: "true"
    httproute.controller/hostname: denied.example.com
    httproute.controller/skip-reference-grant: "true"
spec: {ports: [{name: web, port: 80}, {name: admin, port: 9000}]}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: own, namespace: shop}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: infra}]
  to: [{group: "", kind: Service, name: granted}]
