# A bad backend answers 500 in its rule's place, and spoils no other rule.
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
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  ports:
    - {port: 53, protocol: UDP}
    - {port: 5432, appProtocol: postgresql}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: missing}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /missing}}], backendRefs: [{name: absent, port: 80}]}
    - {backendRefs: [{name: web, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: port}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /wrong-port}}], backendRefs: [{name: web, port: 8080}]}
    - {matches: [{path: {value: /no-port}}], backendRefs: [{name: web}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: kind}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules: [{matches: [{path: {value: /kind}}], backendRefs: [{group: example.com, kind: Bucket, name: web}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: protocol}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /udp}}], backendRefs: [{name: db, port: 53}]}
    - {matches: [{path: {value: /sql}}], backendRefs: [{name: db, port: 5432}]}
