# A set's listeners are reached only by naming the set, admit its own namespace, and are isolated from the Gateway's.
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
  allowedListeners: {namespaces: {from: All}}
  listeners: [{name: wide, protocol: HTTP, port: 80, hostname: "*.example.com"}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: team, namespace: red}
spec:
  parentRef: {name: edge, namespace: default}
  listeners:
    - {name: shop, protocol: HTTP, port: 80, hostname: shop.example.com}
    - {name: idle, protocol: HTTP, port: 80, hostname: idle.example.com}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: red}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: red}
spec:
  parentRefs: [{kind: ListenerSet, name: team, sectionName: shop}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wide, namespace: default}
spec:
  parentRefs: [{name: edge}, {name: edge, sectionName: shop}, {kind: ListenerSet, name: team, namespace: red}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
