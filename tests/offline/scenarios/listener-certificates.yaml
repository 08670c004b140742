# A bad certificate reference is reported, and removes no rule.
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
  listeners:
    - {name: none, protocol: HTTPS, port: 443}
    - {name: garbage, protocol: HTTPS, port: 444, tls: {certificateRefs: [{name: garbage}]}}
    - {name: kind, protocol: HTTPS, port: 445, tls: {certificateRefs: [{kind: ConfigMap, name: cert}]}}
    - {name: denied, protocol: HTTPS, port: 446, tls: {certificateRefs: [{name: other, namespace: vault}]}}
    - {name: granted, protocol: HTTPS, port: 447, tls: {certificateRefs: [{name: cert, namespace: vault}]}}
---
apiVersion: v1
kind: Secret
metadata: {name: garbage}
type: kubernetes.io/tls
stringData: {tls.crt: not PEM, tls.key: not PEM}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: cert, namespace: vault}
spec:
  from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}]
  to: [{group: "", kind: Secret, name: cert}]
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge, sectionName: garbage}]
  hostnames: [example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
