# Each hostname has its own Service, or its own settings for `web`.
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: dead}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: tls}, spec: {ports: [{port: 80, appProtocol: https}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: own-ca}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: grpc}, spec: {ports: [{port: 80, appProtocol: https}]}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: OriginSettings, metadata: {name: renamed}, spec: {httpHostHeader: inner.test}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: OriginSettings, metadata: {name: unchunked}, spec: {disableChunkedEncoding: true}}
--- {apiVersion: tunnelgate.dev/v1alpha1, kind: OriginSettings, metadata: {name: unverified}, spec: {noTLSVerify: true}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [web.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: narrow}
spec:
  parentRefs: [{name: edge}]
  hostnames: [narrow.example.com]
  rules:
    - matches: [{path: {value: /public}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: renamed}
spec:
  parentRefs: [{name: edge}]
  hostnames: [renamed.example.com]
  rules:
    - filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: renamed}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unchunked}
spec:
  parentRefs: [{name: edge}]
  hostnames: [unchunked.example.com]
  rules:
    - filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: unchunked}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: dead}
spec:
  parentRefs: [{name: edge}]
  hostnames: [dead.example.com]
  rules:
    - backendRefs: [{name: dead, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: tls}
spec:
  parentRefs: [{name: edge}]
  hostnames: [tls.example.com]
  rules:
    - filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: unverified}}]
      backendRefs: [{name: tls, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: own-ca}
spec:
  parentRefs: [{name: edge}]
  hostnames: [own-ca.example.com]
  rules:
    - backendRefs: [{name: own-ca, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: grpc}
spec:
  parentRefs: [{name: edge}]
  hostnames: [grpc.example.com]
  rules:
    - filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: unverified}}]
      backendRefs: [{name: grpc, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: h2c}
spec:
  parentRefs: [{name: edge}]
  hostnames: [h2c.example.com]
  rules:
    - filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: unverified}}]
      backendRefs: [{name: h2c, port: 80}]
---
# It has no hostname and its filter is misspelt, which must not touch the other routes.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: misspelt}
spec:
  parentRefs: [{name: edge}]
  rules:
    - matches: [{path: {value: /misspelt}}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSetings, name: renamed}}]
      backendRefs: [{name: web, port: 80}]
