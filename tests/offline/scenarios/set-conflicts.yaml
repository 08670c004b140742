# In a conflict the Gateway's listener wins, then that of the older set, and only the loser is marked.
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
  listeners: [{name: own, protocol: HTTP, port: 80, hostname: own.example.com}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: newer, namespace: default, creationTimestamp: "2026-02-01T00:00:00Z"}
spec:
  parentRef: {name: edge, namespace: default}
  listeners:
    - {name: taken, protocol: HTTP, port: 80, hostname: shop.example.com}
    - {name: free, protocol: HTTP, port: 80, hostname: blog.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: older, namespace: default, creationTimestamp: "2026-01-01T00:00:00Z"}
spec:
  parentRef: {name: edge, namespace: default}
  listeners:
    - {name: shop, protocol: HTTP, port: 80, hostname: shop.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: hopeless, namespace: default}
spec:
  parentRef: {name: edge, namespace: default}
  listeners:
    - {name: own, protocol: HTTP, port: 80, hostname: own.example.com}
    - {name: tcp, protocol: TCP, port: 80}
    - {name: tls, protocol: HTTPS, port: 80, hostname: tls.example.com}
--- {apiVersion: v1, kind: Service, metadata: {name: old, namespace: default}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: new, namespace: default}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a-new, namespace: default}
spec:
  parentRefs: [{kind: ListenerSet, name: newer}]
  rules: [{backendRefs: [{name: new, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: b-old, namespace: default}
spec:
  parentRefs: [{kind: ListenerSet, name: older}]
  rules: [{backendRefs: [{name: old, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: strict}
spec:
  gatewayClassName: cf
  allowedListeners: {namespaces: {from: All}}
  listeners:
    - {name: wide, protocol: HTTPS, port: 443, hostname: "*.example.org"}
    - {name: refused, protocol: HTTPS, port: 443, hostname: bank.example.org, tls: {mode: Passthrough}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: beside}
spec:
  parentRef: {name: strict}
  listeners:
    - {name: bank, protocol: HTTPS, port: 443, hostname: bank.example.org}
    - {name: news, protocol: HTTPS, port: 443, hostname: news.example.org, tls: {options: {example.com/min-version: "1.3"}}}
