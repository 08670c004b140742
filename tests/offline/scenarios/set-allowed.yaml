# A Gateway takes only the ListenerSets that it allows, and none unless it says so.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec: {controllerName: tunnelgate.dev/controller}
--- {apiVersion: v1, kind: Namespace, metadata: {name: red, labels: {edge: "yes"}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: closed}
spec:
  gatewayClassName: cf
  listeners: [{name: own, protocol: HTTP, port: 80, hostname: own.example.com}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: same}
spec:
  gatewayClassName: cf
  allowedListeners: {namespaces: {from: Same}}
  listeners: [{name: own, protocol: HTTP, port: 80, hostname: own.example.com}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: picky}
spec:
  gatewayClassName: cf
  allowedListeners: {namespaces: {from: Selector, selector: {matchLabels: {edge: "yes"}}}}
  listeners: [{name: own, protocol: HTTP, port: 80, hostname: own.example.com}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: broken}
spec:
  gatewayClassName: cf
  allowedListeners: {namespaces: {from: All}}
  listeners: [{name: tcp, protocol: TCP, port: 22}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: unasked, namespace: default}
spec:
  parentRef: {name: closed, namespace: default}
  listeners:
    - {name: a, protocol: HTTP, port: 80, hostname: a.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: near, namespace: default}
spec:
  parentRef: {name: same, namespace: default}
  listeners:
    - {name: b, protocol: HTTP, port: 80, hostname: b.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: far, namespace: red}
spec:
  parentRef: {name: same, namespace: default}
  listeners:
    - {name: c, protocol: HTTP, port: 80, hostname: c.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: picked, namespace: red}
spec:
  parentRef: {name: picky, namespace: default}
  listeners:
    - {name: d, protocol: HTTP, port: 80, hostname: d.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: unpicked, namespace: blue}
spec:
  parentRef: {name: picky, namespace: default}
  listeners:
    - {name: e, protocol: HTTP, port: 80, hostname: e.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: orphan, namespace: default}
spec:
  parentRef: {name: broken, namespace: default}
  listeners:
    - {name: f, protocol: HTTP, port: 80, hostname: f.example.com}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: red}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: red}
spec:
  parentRefs: [{kind: ListenerSet, name: far}, {kind: ListenerSet, name: picked}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
