# A set needs a ReferenceGrant of its own for a certificate: its Gateway's does not count.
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
metadata: {name: granted, namespace: default}
spec:
  parentRef: {name: edge, namespace: default}
  listeners:
    - {name: https, protocol: HTTPS, port: 443, hostname: shop.example.com, tls: {certificateRefs: [{name: shop, namespace: vault}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: borrower, namespace: default}
spec:
  parentRef: {name: edge, namespace: default}
  listeners:
    - {name: https, protocol: HTTPS, port: 443, hostname: blog.example.com, tls: {certificateRefs: [{name: blog, namespace: vault}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: shop, namespace: vault}
spec:
  from: [{group: gateway.networking.k8s.io, kind: ListenerSet, namespace: default}]
  to: [{group: "", kind: Secret, name: shop}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: blog, namespace: vault}
spec:
  from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}]
  to: [{group: "", kind: Secret, name: blog}]
