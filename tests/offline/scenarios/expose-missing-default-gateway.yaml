# A default Gateway that does not exist is reported on the Service.
# flags: --default-gateway edge --default-gateway-namespace infra
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec: {controllerName: tunnelgate.dev/controller}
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
