# The class's originRequest goes into each rule that has an origin, under OriginSettings field by field.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cf}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cf}
spec:
  proxy: {mode: Never}
  cloudflareCredentialsSecretRef: {name: cloudflare}
  tunnelID: 11111111-1111-4111-8111-111111111111
  originRequest: {connectTimeout: 1m, noTLSVerify: true}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: tls}
spec: {scheme: https, noTLSVerify: false, tlsTimeout: 5s}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: bad}
spec: {connectTimeout: 1500ms}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - matches: [{path: {value: /tls}}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: tls}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /bad}}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: bad}}]
      backendRefs: [{name: web, port: 80}]
    - {backendRefs: [{name: web, port: 80}]}
