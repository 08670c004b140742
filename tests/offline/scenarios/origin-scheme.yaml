# Port 443 and the appProtocols https and wss make an origin https.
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
  ports:
    - {port: 443}
    - {port: 8443, appProtocol: HTTPS}
    - {port: 8444, appProtocol: kubernetes.io/wss}
    - {port: 8080, appProtocol: kubernetes.io/ws}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - {matches: [{path: {value: /port}}], backendRefs: [{name: web, port: 443}]}
    - {matches: [{path: {value: /https}}], backendRefs: [{name: web, port: 8443}]}
    - {matches: [{path: {value: /wss}}], backendRefs: [{name: web, port: 8444}]}
    - {matches: [{path: {value: /ws}}], backendRefs: [{name: web, port: 8080}]}
