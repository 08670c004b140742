# TCP, TLS and UDP routes that point at a Gateway of ours are named, with what to use instead.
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
metadata: {name: team, namespace: default}
spec:
  parentRef: {name: edge, namespace: default}
  listeners:
    - {name: shop, protocol: HTTP, port: 80, hostname: shop.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: other}
spec:
  gatewayClassName: theirs
  listeners: [{name: tcp, protocol: TCP, port: 22}]
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: {name: db}
spec:
  parentRefs: [{name: edge}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: vault}
spec:
  parentRefs: [{kind: ListenerSet, name: team}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: dns}
spec:
  parentRefs: [{name: other}, {name: edge}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: theirs}
spec:
  parentRefs: [{name: other}]
