# A parametersRef that is missing, of another kind, namespaced or invalid refuses the class.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: missing}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: missing}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: wrong-kind}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: "", kind: ConfigMap, name: cf}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: namespaced}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cf, namespace: default}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: both}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: both}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: both}
spec:
  proxy: {mode: Never}
  cloudflareCredentialsSecretRef: {name: cloudflare}
  tunnelID: 11111111-1111-4111-8111-111111111111
  provision: {namePrefix: prod}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: both
  listeners: [{name: http, protocol: HTTP, port: 80}]
