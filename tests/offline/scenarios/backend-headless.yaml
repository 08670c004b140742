# A headless Service is dialled on its numeric targetPort.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec: {controllerName: tunnelgate.dev/controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  clusterIP: None
  ports:
    - {port: 80, targetPort: 3000}
    - {port: 81}
    - {port: 82, targetPort: http}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /number}}], backendRefs: [{name: web, port: 80}]}
    - {matches: [{path: {value: /same}}], backendRefs: [{name: web, port: 81}]}
    - {matches: [{path: {value: /named}}], backendRefs: [{name: web, port: 82}]}
