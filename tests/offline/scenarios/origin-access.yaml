# OriginSettings can narrow the class's access, and cannot weaken it.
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
  cloudflareCredentialsSecretRef: {name: cloudflare}
  tunnelID: 11111111-1111-4111-8111-111111111111
  proxy: {mode: Never}
  originRequest: {access: {required: true, teamName: acme, audTag: [staff, admins]}}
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
metadata: {name: open}
spec: {access: {required: false}}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: other}
spec: {access: {required: true, teamName: rival, audTag: [staff]}}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: OriginSettings
metadata: {name: admins}
spec: {access: {required: true, teamName: acme, audTag: [admins]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
    - matches: [{path: {value: /open}}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: open}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /other}}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: other}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /admins}}]
      filters: [{type: ExtensionRef, extensionRef: {group: tunnelgate.dev, kind: OriginSettings, name: admins}}]
      backendRefs: [{name: web, port: 80}]
